//! Pictures that are dragged into the terminal, named in a prompt, or on the clipboard.

use crate::support::*;

fn paste(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

/// A site with two pictures outside its workspace, and the folder that they are in.
fn with_pictures() -> (Site, String) {
    let site = Site::new();
    site.write("../home/shots/my shot.png", png());
    site.write("../home/shots/图.PNG", png());
    let folder = site.home.join("shots").display().to_string();
    (site, folder)
}

/// Presses these keys, sends the prompt, and counts the pictures that reach the model.
fn pictures_sent(site: &Site, keys: &str) -> usize {
    site.ui(&[]).keys(keys).ask(" look", "Done.");
    site.server.last().text().matches("data:image/png;base64,").count()
}

#[test]
fn a_dragged_picture_attaches_however_the_terminal_spells_it() {
    let (site, folder) = with_pictures();
    for spelled in [
        format!("{folder}/my shot.png"),
        format!("'{folder}/my shot.png' "),
        format!("\"{folder}/my shot.png\""),
        format!(r"{folder}/my\ shot.png "),
        format!("file://{folder}/my%20shot.png\r\n"),
        format!("file://localhost{folder}/%E5%9B%BE.PNG"),
        r"~/shots/my\ shot.png".to_owned(),
    ] {
        assert_eq!(pictures_sent(&site, &paste(&spelled)), 1, "{spelled}");
    }
}

#[test]
fn of_several_dragged_files_the_pictures_attach_and_the_rest_stay_paths() {
    let (site, folder) = with_pictures();
    let code = site.work.join("calc.py").display().to_string();
    for joint in [" ", "\r"] {
        let files = [format!("'{folder}/my shot.png'"), code.clone(), format!("{folder}/图.PNG")];
        assert_eq!(pictures_sent(&site, &paste(&files.join(joint))), 2);
        has(site.server.last().text(), &code);
    }
}

#[test]
fn a_sentence_that_names_a_picture_stays_text() {
    let (site, folder) = with_pictures();
    assert_eq!(pictures_sent(&site, &paste(&format!("cannot open {folder}/图.PNG"))), 0);
}

#[test]
fn a_picture_goes_with_its_label() {
    let (site, folder) = with_pictures();
    assert_eq!(pictures_sent(&site, &(paste(&format!("{folder}/图.PNG")) + "\x7f\x7f")), 0);
    lacks(site.server.last().text(), "[picture");
}

#[test]
fn a_recalled_draft_still_has_its_picture() {
    let (site, folder) = with_pictures();
    assert_eq!(pictures_sent(&site, &(paste(&format!("{folder}/图.PNG")) + "\x03\x1b[A")), 1);
}

#[test]
fn a_command_gets_the_path() {
    let (site, folder) = with_pictures();
    let mut pty = site.ui(&[]);
    pty.keys("!wc -c <").keys(&paste(&format!("{folder}/图.PNG")));
    pty.ask(" | sed s/$/bytes/", &format!("{}bytes", png().len()));
}

#[test]
fn a_file_that_only_has_the_name_of_a_picture_is_reported() {
    let site = Site::new();
    site.write("fake.png", "text");
    let mut pty = site.ui(&[]);
    pty.keys(&paste(&site.work.join("fake.png").display().to_string()));
    has(pty.ask("look", "Done."), "was not attached");
}

#[test]
fn a_mention_may_escape_its_spaces() {
    let site = Site::new();
    site.write("my shot.png", png());
    assert_eq!(pictures_sent(&site, r"see @my\ shot.png"), 1);
}

/// Makes this script the only clipboard program.
fn clipboard_program(site: &mut Site, name: &str, script: &str) {
    site.write(format!("../bin/{name}"), format!("#!/bin/sh\n{script}\n"));
    site.sh("chmod +x ../bin/*");
    site.set("PATH", &site.root.join("bin").display().to_string());
}

#[test]
fn control_v_attaches_the_picture_on_the_clipboard() {
    for name in ["wl-paste", "xclip", "pngpaste"] {
        let (mut site, folder) = with_pictures();
        clipboard_program(&mut site, name, &format!("/bin/cat {folder}/图.PNG"));
        assert_eq!(pictures_sent(&site, "\x16"), 1, "{name}");
    }
}

#[test]
fn control_v_says_why_it_attaches_nothing() {
    for (name, reason) in
        [("xclip", "no picture on the clipboard"), ("other", "install wl-clipboard")]
    {
        let mut site = Site::new();
        clipboard_program(&mut site, name, "echo only text");
        site.ui(&[]).keys("\x16").wait(reason);
    }
}
