//! The promises of limits and quotas, which are about all of an agent's tasks together.

use std::{collections::HashMap, ops::Range};

use super::{
    check::{Breach, Violation},
    controls::{Controls, Counts},
    history::{Story, Work},
    plan::Route,
};

pub fn check(controls: Controls, stories: &[Story], most_at_work: usize, counts: &[Counts]) -> Vec<Violation> {
    let mut violations = Vec::new();
    for counts in counts {
        let stories = || stories.iter().filter(|story| story.job.route == counts.route);
        let tasks = stories().map(|story| story.stored.len()).sum();
        let was_refused = stories().any(|story| story.is_over_quota);
        let seen = Seen { tasks, was_refused, most_at_work };
        let evidence = format!("{controls:?}\n{seen:?}\n{counts:?}");
        let found = breaches(controls, &seen, counts);
        violations.extend(found.map(|breach| Violation { breach, evidence: evidence.clone() }));
    }
    violations
}

/// At the backends of [`Route::Limited`] together. A canceled task does not count: it may outlast its slot.
pub fn most_at_work(stories: &[Story], work: &HashMap<usize, Work>) -> usize {
    let is_completed = |story: &&Story| story.stored.iter().any(|task| task.state == "COMPLETED");
    let jobs = stories.iter().filter(|story| story.job.route == Route::Limited).filter(is_completed);
    most_at_once(jobs.filter_map(|story| work.get(&story.job.number)).flat_map(|work| work.turns.clone()))
}

/// What the clients and the agent of one route saw.
#[derive(Debug)]
struct Seen {
    tasks: usize,
    was_refused: bool,
    most_at_work: usize,
}

fn breaches(controls: Controls, seen: &Seen, counts: &Counts) -> impl Iterator<Item = Breach> + use<> {
    let Counts { route, taken, tasks_by_month } = counts;
    let busiest_month = tasks_by_month.iter().copied().max().unwrap_or_default();
    let misses_quota = busiest_month > controls.quota || (seen.was_refused && busiest_month < controls.quota);
    let findings = [
        (Breach::OverLimit, *route == Route::Limited && seen.most_at_work > controls.slots),
        (Breach::QuotaMiscounted, *route == Route::Rationed && misses_quota),
        (Breach::SlotLeaked, *taken > 0),
        // The mailbox has other tasks too.
        (Breach::UsageMiscounted, *route != Route::Mailbox && tasks_by_month.iter().sum::<usize>() != seen.tasks),
    ];
    findings.into_iter().filter_map(|(breach, is_found)| is_found.then_some(breach))
}

fn most_at_once<T: Ord>(spans: impl Iterator<Item = Range<T>>) -> usize {
    let mut steps: Vec<_> = spans.flat_map(|span| [(span.start, 1), (span.end, -1)]).collect();
    steps.sort();
    let mut open = 0_usize;
    let take = |(_, step)| {
        open = open.saturating_add_signed(step);
        open
    };
    steps.into_iter().map(take).max().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::{Breach, Controls, Counts, Route, Seen, breaches, most_at_once};

    type Spoil = fn(&mut Seen, &mut Counts);

    #[test]
    fn each_miscount_is_found() {
        let cases: [(Route, Spoil, Option<Breach>); 7] = [
            (Route::Limited, |_, _| {}, None),
            (Route::Rationed, |seen, counts| (seen.tasks, counts.tasks_by_month) = (7, vec![5, 2]), None),
            (Route::Limited, |seen, _| seen.most_at_work = 3, Some(Breach::OverLimit)),
            (Route::Mailbox, |_, counts| counts.taken = 1, Some(Breach::SlotLeaked)),
            (Route::Approved, |seen, _| seen.tasks = 4, Some(Breach::UsageMiscounted)),
            (Route::Rationed, |seen, it| (seen.tasks, it.tasks_by_month) = (6, vec![6]), Some(Breach::QuotaMiscounted)),
            (Route::Rationed, |seen, it| (seen.tasks, it.tasks_by_month) = (4, vec![4]), Some(Breach::QuotaMiscounted)),
        ];
        for (route, spoil, breach) in cases {
            let mut seen = Seen { tasks: 5, was_refused: true, most_at_work: 2 };
            let mut counts = Counts { route, taken: 0, tasks_by_month: vec![5] };
            spoil(&mut seen, &mut counts);
            let found: Vec<_> = breaches(Controls { slots: 2, quota: 5 }, &seen, &counts).collect();
            assert_eq!(found, Vec::from_iter(breach), "{seen:?} {counts:?}");
        }
    }

    #[test]
    fn turns_that_only_touch_are_not_at_once() {
        assert_eq!(most_at_once([0..2, 2..4, 4..5].into_iter()), 1);
        assert_eq!(most_at_once([0..9, 1..3, 2..4, 5..6].into_iter()), 3);
    }
}
