//! Leaving out the images that a provider would refuse, or has refused.

use crate::agent::turn::Turn;
use crate::context::WorkingSet;
use crate::protocol::{Entry, ImageAt, LeftOut, Reply, Request, Result, WhyLeftOut};
use crate::provider::{Client, ImageFault, ImageLimits, Kind, ProviderError};

/// How many images are tried one by one, in the search for the one that a provider refuses.
const MOST_SUSPECTS: usize = 20;

type Answer = Result<Reply, ProviderError>;

/// Has `ask` send the working set, with as many of its images as the provider takes. A refusal
/// seldom says which are at fault, so a guess is logged only once it has helped.
pub async fn send_what_fits(
    turn: &Turn<'_>,
    client: &Client,
    mut ask: impl AsyncFnMut(&Request) -> Answer,
) -> Result<Answer> {
    let journal = &turn.agent.journal;
    let limits = ImageLimits::at(&client.model().endpoint);
    'anew: loop {
        let set = journal.working_set();
        let request = turn.agent.request(&set).await;
        if !client.is_blind()
            && let Some(left_out) = over_the_limits(&set, &request, limits)
        {
            journal.append(Entry::LeftOut(left_out)).await?;
            continue;
        }
        let answer = ask(&request).await;
        let Some(fault) = fault_in(&answer) else { return Ok(answer) };
        for guess in guesses(&set, fault) {
            let mut trial = WorkingSet::clone(&set);
            trial.leave_out(&guess);
            let answer = ask(&turn.agent.request(&trial).await).await;
            match fault_in(&answer) {
                Some(next) if next == fault => {}
                Some(_) => {
                    journal.append(Entry::LeftOut(guess)).await?;
                    continue 'anew;
                }
                None => {
                    if answer.is_ok() {
                        journal.append(Entry::LeftOut(guess)).await?;
                    }
                    return Ok(answer);
                }
            }
        }
        // What is too large even without images has too much text.
        let kind = if fault == ImageFault::TooMuch { Kind::Overflow } else { Kind::Refused };
        return Ok(answer.map_err(|error| ProviderError::new(kind, error.message)));
    }
}

fn fault_in(answer: &Answer) -> Option<ImageFault> {
    match answer.as_ref().err()?.kind {
        Kind::Images(fault) => Some(fault),
        _ => None,
    }
}

/// The oldest images, if there are too many. Half of the room is freed, so that the next requests
/// can extend this one. What the model has not seen yet may fill all of it.
fn over_the_limits(set: &WorkingSet, request: &Request, limits: ImageLimits) -> Option<LeftOut> {
    let mut images = set.images();
    let weigh = |image: &ImageAt| request.images.get(&image.hash).map_or(0, |it| it.base64.len());
    let newest_that_fit = |parts: usize| {
        let mut bytes = 0;
        let fitting = images.iter().rev().take_while(|image| {
            bytes += weigh(image);
            bytes <= limits.bytes / parts
        });
        fitting.count().min(limits.count / parts)
    };
    let most = newest_that_fit(1);
    if most == images.len() {
        return None;
    }
    let kept = newest_that_fit(2).max(set.unseen_images()).min(most);
    images.truncate(images.len() - kept);
    Some(LeftOut { why: WhyLeftOut::NoRoom, images })
}

/// What to try leaving out, with the smallest loss first.
fn guesses(set: &WorkingSet, fault: ImageFault) -> Vec<LeftOut> {
    let images = set.images();
    let (why, groups) = match fault {
        ImageFault::TooMuch => (WhyLeftOut::NoRoom, more_and_more_of(&images)),
        ImageFault::Bad => (WhyLeftOut::Refused, suspects(&images, set.unseen_images())),
    };
    groups.into_iter().map(|images| LeftOut { why, images }).collect()
}

/// The older half, then three quarters, and so on up to all.
fn more_and_more_of(images: &[ImageAt]) -> Vec<Vec<ImageAt>> {
    let mut groups = Vec::new();
    let mut kept = images.len();
    while kept > 0 {
        kept /= 2;
        groups.push(images[..images.len() - kept].to_vec());
    }
    groups
}

/// Each image with its copies, the newest first; then the last `unseen` together; then all.
fn suspects(images: &[ImageAt], unseen: usize) -> Vec<Vec<ImageAt>> {
    let mut groups = Vec::new();
    let mut add = |group: Vec<ImageAt>| {
        if !group.is_empty() && !groups.contains(&group) {
            groups.push(group);
        }
    };
    for suspect in images.iter().rev().take(MOST_SUSPECTS) {
        add(images.iter().filter(|image| image.hash == suspect.hash).cloned().collect());
    }
    add(images[images.len() - unseen..].to_vec());
    add(images.to_vec());
    groups
}
