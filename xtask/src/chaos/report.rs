//! What a run prints at its end.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use super::{
    balancer::Balancer,
    check::Violation,
    history::{Story, Work},
};

const EXAMPLES_OF_EACH: usize = 3;

pub fn summarise(stories: &[Story], work: &HashMap<usize, Work>, balancer: &Balancer, took: Duration) {
    let mut counts = BTreeMap::<String, usize>::new();
    for task in stories.iter().flat_map(|story| &story.stored) {
        let doubt = if task.possibly_delivered { ", possibly delivered" } else { "" };
        *counts.entry(task.state.to_lowercase() + doubt).or_default() += 1;
    }
    let letters = work.values().flat_map(|work| &work.deliveries).filter_map(|delivery| delivery.letter.as_ref());
    counts.insert("redeliveries from the mailbox".into(), letters.filter(|letter| letter.redelivered).count());
    counts.insert("refused for a spent quota".into(), stories.iter().filter(|story| story.is_over_quota).count());
    counts.insert("requests tried again".into(), balancer.retries());

    println!("\n{} jobs in {} s", stories.len(), took.as_secs());
    for (what, count) in counts {
        println!("{count:8}  {what}");
    }
}

pub fn list(violations: &mut [Violation]) {
    violations.sort_by_key(|violation| violation.breach);
    println!("{:8}  violations", violations.len());
    for alike in violations.chunk_by(|first, second| first.breach == second.breach) {
        println!("\n{:?}: {}, such as", alike[0].breach, alike.len());
        for violation in alike.iter().take(EXAMPLES_OF_EACH) {
            println!("{}", violation.evidence);
        }
    }
}
