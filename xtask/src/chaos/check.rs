//! The promises, as a pure function of what clients were told and what agents saw.

use std::collections::HashMap;

use super::{
    history::{Delivery, Story, View, Work, abridged},
    plan::{Job, Manner, Route},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breach {
    /// A task that a client was told of does not exist.
    Lost,
    /// A message ran twice, or made two tasks.
    Doubled,
    Unfinished,
    /// A completed task's artifact is not what its agent produced.
    WrongAnswer,
    /// A client was told of an ending that is not the stored one.
    EndingChanged,
    /// No fault here is bad enough for a task to end that way.
    NeedlessEnding,
    /// A client met an error that waiting does not cure.
    Refused,
    /// A message reached its agent before it was approved.
    Unapproved,
    /// An agent was at work on more tasks than its limit.
    OverLimit,
    /// A caller got more tasks than the quota, or was refused with fewer.
    QuotaMiscounted,
    /// A slot or a place in a queue is still taken after every task has ended.
    SlotLeaked,
    /// Usage does not count the tasks that there were.
    UsageMiscounted,
}

pub struct Violation {
    pub breach: Breach,
    pub evidence: String,
}

pub fn check(stories: &[Story], work: &HashMap<usize, Work>) -> Vec<Violation> {
    let (mut violations, unseen) = (Vec::new(), Work::default());
    for story in stories {
        let work = work.get(&story.job.number).unwrap_or(&unseen);
        let with_evidence = |breach| Violation { breach, evidence: format!("{story:?}\n{work:?}") };
        violations.extend(breaches(story, work).map(with_evidence));
    }
    violations
}

fn breaches(story: &Story, work: &Work) -> impl Iterator<Item = Breach> + use<> {
    let Story { job, told, stored, complaint, .. } = story;
    let stored_as = |view: &View| stored.iter().find(|task| task.id == view.id);
    let has_changed = |view: &View| view.has_ended() && stored_as(view).is_some_and(|task| task != view);
    let is_wrong = |task: &View| task.state == "COMPLETED" && !is_produced(&task.answer, *job, work);
    let findings = [
        (Breach::Lost, told.iter().any(|view| stored_as(view).is_none())),
        (Breach::Doubled, stored.len() > 1 || ran_twice(&work.deliveries)),
        (Breach::Unfinished, stored.iter().any(|task| !task.has_ended())),
        (Breach::WrongAnswer, stored.iter().any(is_wrong)),
        (Breach::EndingChanged, told.iter().any(has_changed)),
        (Breach::NeedlessEnding, stored.iter().any(|task| task.has_ended() && !may_end_so(task, story))),
        (Breach::Refused, complaint.is_some()),
        (Breach::Unapproved, job.route == Route::Approved && ran_unapproved(&work.deliveries)),
    ];
    findings.into_iter().filter_map(|(breach, is_found)| is_found.then_some(breach))
}

fn ran_twice(deliveries: &[Delivery]) -> bool {
    let is_marked_repeat = |first: &Delivery, second: &Delivery| match (&first.letter, &second.letter) {
        (Some(first), Some(second)) => {
            first.task == second.task && first.lease != second.lease && (first.redelivered || second.redelivered)
        }
        _ => false,
    };
    deliveries.iter().enumerate().any(|(index, second)| {
        deliveries[..index].iter().any(|first| first.words == second.words && !is_marked_repeat(first, second))
    })
}

fn ran_unapproved(deliveries: &[Delivery]) -> bool {
    deliveries.iter().zip(1..).any(|(delivery, message_number)| delivery.approved < message_number)
}

fn is_produced(answer: &str, job: Job, work: &Work) -> bool {
    match job.route {
        Route::Echo => answer == abridged(&format!("echo: {}", job.order())),
        _ => work.answers.iter().any(|produced| produced == answer),
    }
}

fn may_end_so(task: &View, story: &Story) -> bool {
    let allows_no_resend =
        matches!(story.job.route, Route::Streaming | Route::Polled | Route::Endpoint | Route::Connected);
    match task.state.as_str() {
        "COMPLETED" => true,
        "CANCELED" => story.job.manner == Manner::Cancel || (story.doubts_its_answer && allows_no_resend),
        "FAILED" => task.possibly_delivered && allows_no_resend,
        "REJECTED" => story.job.route == Route::Approved && !Job::deserves_approval(story.job.number),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::{super::history::Letter, Breach, Delivery, Job, Manner, Route, Story, View, Work, breaches};

    type Spoil = fn(&mut Story, &mut Work);

    /// What the checker finds in a faultless job, after `spoil`.
    fn found(route: Route, spoil: impl FnOnce(&mut Story, &mut Work)) -> Vec<Breach> {
        let job = Job { number: 7, route, manner: Manner::Poll, asks: false, padding: 0 };
        let open = View { id: "t".into(), state: "WORKING".into(), ..View::default() };
        let done = View { state: "COMPLETED".into(), answer: "ab".into(), ..open.clone() };
        let (told, stored) = (vec![open], vec![done]);
        let mut story = Story { job, told, doubts_its_answer: false, is_over_quota: false, complaint: None, stored };
        let deliveries = vec![Delivery { words: job.order(), letter: None, approved: 1 }];
        let mut work = Work { deliveries, answers: vec!["ab".into()], ..Work::default() };
        spoil(&mut story, &mut work);
        breaches(&story, &work).collect()
    }

    #[test]
    fn each_broken_promise_is_found() {
        let cases: [(Breach, Spoil); 11] = [
            (Breach::Lost, |story, _| story.stored.clear()),
            (Breach::Doubled, |_, work| work.deliveries.push(work.deliveries[0].clone())),
            (Breach::Doubled, |story, _| story.stored.push(View { id: "u".into(), ..story.stored[0].clone() })),
            (Breach::Unfinished, |story, _| story.stored[0].state = "INPUT_REQUIRED".into()),
            (Breach::WrongAnswer, |story, _| story.stored[0].answer = "a".into()),
            (Breach::WrongAnswer, |story, _| story.stored[0].answer = "abb".into()),
            (Breach::WrongAnswer, |_, work| *work = Work::default()),
            (Breach::EndingChanged, |story, _| story.told[0].state = "COMPLETED".into()),
            (Breach::NeedlessEnding, |story, _| story.stored[0].state = "FAILED".into()),
            (Breach::NeedlessEnding, |story, _| story.stored[0].state = "CANCELED".into()),
            (Breach::Refused, |story, _| story.complaint = Some("500".into())),
        ];
        assert_eq!(found(Route::Streaming, |_, _| {}), []);
        for (breach, spoil) in cases {
            assert_eq!(found(Route::Streaming, spoil), [breach]);
        }
    }

    #[test]
    fn each_message_needs_its_own_approval() {
        let answer = |approved| Delivery { words: "answer".into(), letter: None, approved };
        assert_eq!(found(Route::Approved, |_, work| work.deliveries.push(answer(2))), []);
        assert_eq!(found(Route::Approved, |_, work| work.deliveries.push(answer(1))), [Breach::Unapproved]);
        assert_eq!(found(Route::Approved, |_, work| work.deliveries[0].approved = 0), [Breach::Unapproved]);
    }

    #[test]
    fn doubt_excuses_an_early_ending_only_where_a_resend_is_unsafe() {
        let fail_in_doubt = |story: &mut Story, _: &mut Work| {
            story.stored[0] = View { state: "FAILED".into(), possibly_delivered: true, ..story.told[0].clone() };
        };
        assert_eq!(found(Route::Polled, fail_in_doubt), []);
        assert_eq!(found(Route::Deduplicating, fail_in_doubt), [Breach::NeedlessEnding]);

        let cancel_in_doubt = |story: &mut Story, _: &mut Work| {
            (story.doubts_its_answer, story.stored[0].state) = (true, "CANCELED".into());
        };
        assert_eq!(found(Route::Polled, cancel_in_doubt), []);
        assert_eq!(found(Route::Deduplicating, cancel_in_doubt), [Breach::NeedlessEnding]);
    }

    #[test]
    fn a_mailbox_may_repeat_a_message_only_marked_and_under_a_new_lease() {
        let letter = |task: &str, lease, redelivered| Delivery {
            words: "7 work".into(),
            letter: Some(Letter { task: task.into(), lease, redelivered }),
            approved: 0,
        };
        let after = |second| found(Route::Mailbox, |_, work| work.deliveries = vec![letter("t", 2, false), second]);
        assert_eq!(after(letter("t", 3, true)), []);
        for second in [letter("t", 3, false), letter("t", 2, true), letter("u", 3, true)] {
            assert_eq!(after(second), [Breach::Doubled]);
        }
    }
}
