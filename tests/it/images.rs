//! Images: their size, their number, and what a refusal costs.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{DynamicImage, ImageFormat};
use regex::Regex;
use sha2::{Digest, Sha256};

use crate::support::*;

/// The width of each image in a request, by which these tests tell them apart.
fn widths(request: &Request) -> Vec<u32> {
    let png = Regex::new(r#"[",](iVBORw0KGgo[^"]*)""#).unwrap();
    let mut widths = Vec::new();
    for found in png.captures_iter(&request.text()) {
        let bytes = BASE64_STANDARD.decode(&found[1]).unwrap();
        widths.push(image::load_from_memory(&bytes).unwrap().width());
    }
    widths
}

fn png_of_width(width: u32) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    DynamicImage::new_rgb8(width, 9).write_to(&mut bytes, ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// One step that reads an image of each of these widths.
fn look_at(site: &Site, widths: impl IntoIterator<Item = u32>) -> Step {
    let mut step = say("Looking.").thinking("Hm.");
    for width in widths {
        site.write(format!("{width}.png"), png_of_width(width));
        step = step.with(read(&format!("{width}.png")));
    }
    step
}

/// The server plays `steps`, but answers a request for which `is_refused` holds with `refusal`.
fn refuse_some(
    site: &Site,
    steps: impl IntoIterator<Item = Step>,
    is_refused: fn(&[u32]) -> bool,
    (status, refusal): (u16, &'static str),
) {
    let mut steps = Vec::from_iter(steps).into_iter();
    site.server.answer_with(move |request| {
        if is_refused(&widths(request)) {
            return fail(status, refusal);
        }
        steps.next().unwrap_or(say("Done."))
    });
}

#[test]
fn a_large_image_is_scaled_and_the_model_is_told() {
    let site = Site::new();
    has(&site.act([look_at(&site, [9000])])[0], "scaled from 9000x9 to 2000x2");
    assert_eq!(widths(&site.server.last()), [2000]);
}

#[test]
fn an_image_that_an_earlier_version_stored_whole_is_sent_scaled() {
    let site = Site::new();
    site.write("a.png", png_of_width(1));
    site.ok(&["exec", "-s", "s", "see @a.png"]);
    let hash = |bytes: &[u8]| {
        String::from_iter(Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")))
    };
    let large = png_of_width(9000);
    let database = rusqlite::Connection::open(site.database()).unwrap();
    database
        .execute("INSERT INTO blobs (hash, bytes) VALUES (?, ?)", (hash(&large), &large))
        .unwrap();
    let swap = [hash(&png_of_width(1)), hash(&large)];
    database.execute("UPDATE entries SET body = replace(body, ?, ?)", swap).unwrap();
    site.ok(&["exec", "-s", "s", "go on"]);
    assert_eq!(widths(&site.server.last()), [2000]);
}

#[test]
fn a_damaged_file_is_refused_by_itself() {
    let site = Site::new();
    site.write("cut.png", &png_of_width(50)[..45]);
    site.write("whole.png", png_of_width(7));
    let said = site.ok(&["exec", "compare @cut.png and @whole.png"]).err;
    has_all(said, &["cut.png was not attached", "cannot be decoded"]);
    assert_eq!(widths(&site.server.last()), [7]);
}

#[test]
fn the_oldest_images_make_room_for_many_steps_at_once() {
    let mut site = Site::new();
    site.set("CHAT_MODEL_PROVIDER", "anthropic");
    site.set("CHAT_CONTEXT_WINDOW", "1000000");
    site.set("ELPIS_PRUNE", "off");
    site.server.play([1..=50, 51..=100, 101..=101, 102..=102].map(|all| look_at(&site, all)));
    has(site.ok(&["exec", "-s", "s", "look"]).err, "Images left out: 51");
    site.ok(&["exec", "-s", "s", "go on"]);
    let requests = site.server.requests();
    assert_eq!(widths(&requests[2]).len(), 100);
    assert_eq!(widths(&requests[5]), Vec::from_iter(52..=102));
    assert!(requests[5].messages().starts_with(requests[3].messages()));
    has(requests[3].text(), "to make room");
}

#[test]
fn a_body_that_is_too_large_costs_old_images_and_no_text() {
    for refusal in [(413, "Request exceeds the maximum size"), (400, "Too many images provided")] {
        let site = Site::new();
        let steps = [look_at(&site, 1..=3), look_at(&site, [4])];
        refuse_some(&site, steps, |widths| widths.len() > 3, refusal);
        has(site.ok(&["exec", "look"]).err, "Images left out: 2");
        assert_eq!(widths(&site.server.last()), [3, 4]);
        assert_eq!(site.server.count(), 4, "one refusal, and no checkpoint");
    }
}

#[test]
fn a_body_that_is_too_large_without_images_is_an_overflow() {
    let site = Site::new();
    site.ok(&["exec", "-s", "s", &"word ".repeat(8000)]);
    site.server.play([fail(413, "Payload Too Large")]);
    has(site.ok(&["exec", "-s", "s", "go on"]).err, "Checkpoint");
}

#[test]
fn many_heavy_images_stay_within_the_limit_on_bytes() {
    let site = Site::new();
    // A decoder ignores what follows the end of a PNG.
    let step = look_at(&site, 1..=9);
    for width in 1..=9 {
        let mut bytes = png_of_width(width);
        bytes.resize(3 << 19, 0);
        site.write(format!("{width}.png"), bytes);
    }
    site.server.play([step]);
    has(site.ok(&["exec", "look"]).err, "Images left out: 2");
    assert!(site.server.last().text().len() < 15 << 20);
}

#[test]
fn a_refused_image_costs_only_that_image() {
    let refusals = [
        (400, "You uploaded an unsupported image. Please make sure your image is valid."),
        (400, "The image data you provided does not represent a valid image."),
        (400, "messages.2.content.1.image.source.base64: image exceeds 5 MB maximum"),
        (400, "Unable to process input image. Please retry"),
        (500, "failed to process inputs: image: unknown format"),
    ];
    for ((_, provider), refusal) in Wire::ALL.into_iter().zip(refusals) {
        let mut site = Site::new();
        site.set("CHAT_MODEL_PROVIDER", provider);
        let steps = [look_at(&site, [1]), look_at(&site, 2..=3), look_at(&site, [4])];
        refuse_some(&site, steps, |widths| widths.contains(&2), refusal);
        has(site.ok(&["exec", "-s", "s", "look"]).err, "the provider refused");
        let before = site.server.count();
        site.ok(&["exec", "-s", "s", "go on"]);
        assert_eq!(site.server.count(), before + 1, "{provider}");
        assert_eq!(widths(&site.server.last()), [1, 3, 4], "{provider}");
        has(site.server.last().text(), "the provider refused it");
    }
}

#[test]
fn a_refusal_that_no_image_explains_costs_none() {
    let site = Site::new();
    site.write("a.png", png_of_width(1));
    site.server.play([fail(400, "Could not process image"), fail(400, "Could not process image")]);
    assert_eq!(site.run(&["exec", "-s", "s", "see @a.png"]).out, "");
    site.ok(&["exec", "-s", "s", "again"]);
    assert_eq!(widths(&site.server.last()), [1]);
}

#[test]
fn a_server_without_vision_is_asked_again_at_once() {
    let site = Site::new();
    site.write("a.png", png_of_width(1));
    let refusal = "image input is not supported - hint: you may need to provide the mmproj";
    refuse_some(&site, [], |widths| !widths.is_empty(), (500, refusal));
    has(site.ok(&["exec", "-s", "s", "see @a.png"]).err, "does not take images");
    assert_eq!(site.server.count(), 2);
    assert_eq!(site.ok(&["exec", "-s", "s", "go on"]).out, "Done.\n");
}
