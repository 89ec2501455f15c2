//! `/mode`, `/trust` and `/permissions`.

use crate::config::{RuleLine, Trust};
use crate::protocol::{
    Approve, Detail, ENTER, Effect, Event, Failure, Mode, Needs, Question, Result, Row, Word,
};
use crate::runtime::{Host, Rules};
use crate::session::actor::Session;
use crate::text::t;

fn after<T: Word>(current: T) -> T {
    T::ALL
        .iter()
        .cycle()
        .skip_while(|(value, _)| *value != current)
        .nth(1)
        .map_or(current, |(value, _)| *value)
}

pub async fn mode(session: &Session, wanted: &str) -> Result<()> {
    let host = session.host();
    let chosen = match wanted {
        "next" => Some(after(host.toolbox.policy.borrow().mode)),
        "" => {
            let rows =
                Mode::words().into_iter().map(|word| Row::new(word, t!(&format!("mode.{word}"))));
            host.desk
                .ask(
                    Question::expected(t!("mode.title"))
                        .rows(rows)
                        .choice(ENTER, t!("choice.choose")),
                )
                .await
                .pick(Mode::ALL)
                .map(|(mode, _)| *mode)
        }
        word => Some(Mode::from_word(word).ok_or_else(|| {
            Failure::usage(t!("slash.expected", values = Mode::words().join(", ")))
        })?),
    };
    chosen.into_iter().for_each(|mode| host.set_mode(mode));
    Ok(())
}

pub async fn trust(session: &Session, _: &str) -> Result<()> {
    Trust::forget_refusals(&session.host().settings.borrow().home);
    session.desk.tell("trust", t!("trust.forgotten"));
    Ok(())
}

/// With an argument such as `allow edit_file(src/**)`, adds that rule for the project.
pub async fn permissions(session: &Session, argument: &str) -> Result<()> {
    let host = session.host();
    if !argument.is_empty() {
        add(&host, argument)?;
        host.desk.tell(
            "rule_added",
            t!("rules.added", rule = argument, path = host.rules.file.path.display()),
        );
        return Ok(());
    }
    loop {
        host.rules.reload(&host)?;
        let policy = host.toolbox.policy.borrow().clone();
        let rows = policy.rules.iter().map(|rule| {
            Row::new(
                format!("{:<5} {}", rule.written.effect.word(), rule.written.text),
                &rule.written.source,
            )
        });
        let mut question = Question::expected(t!("rules.title"))
            .detail(Detail::Text(t!(
                "rules.intro",
                level = t!(&format!("approve.{}", policy.approve.word())),
                path = host.rules.file.path.display()
            )))
            .rows(rows)
            .choice_with('a', t!("choice.add"), Needs::line(t!("rules.example")))
            .choice('t', t!("rules.next_level"));
        if !policy.rules.is_empty() {
            question = question.choice('d', t!("choice.delete"));
        }
        let answer = host.desk.ask(question).await;
        let done = match (answer.key, answer.pick(&policy.rules)) {
            (Some('a'), _) => add(&host, &answer.text),
            (Some('d'), Some(rule)) => host.rules.remove(&host, &rule.written),
            (Some('t'), _) => {
                host.toolbox.policy.borrow_mut().approve = after::<Approve>(policy.approve);
                host.send_status();
                Ok(())
            }
            _ => return Ok(()),
        };
        done.unwrap_or_else(|failure| host.desk.send(Event::Error(failure)));
    }
}

fn add(host: &Host, line: &str) -> Result<()> {
    let source = "/permissions".to_owned();
    let parsed = line
        .trim()
        .split_once(' ')
        .and_then(|(word, text)| Some((Effect::from_word(word)?, text.trim().to_owned())));
    let (effect, text) =
        parsed.ok_or_else(|| Failure::usage(t!("rules.bad_line", source = source)))?;
    host.rules.grant(host, &[Rules::parse(RuleLine { effect, text, source, line: None })?], true)
}
