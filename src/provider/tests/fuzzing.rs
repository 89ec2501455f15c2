//! Streams that are damaged at random.

use serde_json::{Value, json};

use super::samples::samples;
use super::support::{body_for, feed_in_pieces, message_from, model_at, sse};
use crate::protocol::{Wire, Word};
use crate::provider::registry::dialect_for;
use crate::provider::stream::Stream;
use crate::provider::tags::TagParser;

/// Puts a value of another type in a random place.
fn spoil(value: &mut Value, random: &mut fastrand::Rng) {
    let inner = match value {
        Value::Array(items) => random.choice(items.iter_mut()),
        Value::Object(fields) => random.choice(fields.values_mut()),
        _ => None,
    };
    if let Some(inner) = inner
        && random.u8(..6) > 0
    {
        return spoil(inner, random);
    }
    let others =
        [json!(null), json!(u64::MAX), json!(-1), json!("<think>é"), json!([[]]), json!({})];
    *value = random.choice(others).unwrap();
}

#[test]
fn a_stream_survives_fuzzing_and_what_it_gives_can_be_sent_back() {
    let samples = samples();
    for mut random in crate::text::fuzz::rounds().map(fastrand::Rng::with_seed) {
        let wire = random.choice(Wire::ALL).unwrap().0;
        let own =
            samples.iter().filter(|sample| sample.1 == wire).flat_map(|sample| sample.2.clone());
        let mut events = random.choose_multiple(own, 4);
        for event in &mut events {
            if random.bool() {
                spoil(event, &mut random);
            }
        }
        let mut body = sse(&events);
        if random.bool() {
            let at = random.usize(..body.len());
            body.splice(at..random.usize(at..body.len().min(at + 9)), [random.u8(..)]);
        }
        let mut stream = Stream::new(dialect_for(wire), Some(TagParser::new(vec!["f".into()])));
        _ = feed_in_pieces(&mut stream, &body, random.usize(1..40));
        let reply = stream.finish(&mut |_| {}).unwrap_or(stream.reply);
        let model = model_at(wire, "http://h");
        let message = message_from(&model, reply);
        assert!(serde_json::from_str::<Value>(&body_for(model, &[message])).is_ok());
    }
}

#[test]
fn a_streams_text_survives_fuzzing() {
    let bodies: Vec<String> =
        samples().iter().map(|sample| String::from_utf8(sse(&sample.2)).unwrap()).collect();
    crate::text::fuzz::run(&Vec::from_iter(bodies.iter().map(String::as_str)), |text| {
        for (wire, _) in Wire::ALL {
            let mut stream = Stream::new(dialect_for(*wire), None);
            _ = feed_in_pieces(&mut stream, text.as_bytes(), 61);
            _ = stream.finish(&mut |_| {});
        }
    });
}
