//! All that the seed decides: the jobs and the faults. How they interleave is up to the machine.

use std::{ops::Range, time::Duration};

use rand::{
    RngExt, SeedableRng,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};

use super::remote::Mood;

const CALM_MILLISECONDS: Range<u64> = 2_000..5_000;
const BRIEF: Range<u64> = 500..4_000;
/// Longer than a replica's lease, and the time that another takes to notice.
const BEYOND_THE_LEASE: Range<u64> = 19_000..22_000;

/// Some calm, then one fault, with jobs starting all along.
pub struct Round {
    pub calm: Duration,
    pub fault: Fault,
    pub lasts: Duration,
    pub jobs: Vec<Job>,
}

/// The numbers are of replicas.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Kill(usize),
    KillBoth,
    Terminate(usize),
    Pause(usize),
    DatabaseCrash,
    DatabaseRestart,
    Remotes(Mood),
}

/// What one client wants: one task.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub number: usize,
    pub route: Route,
    pub manner: Manner,
    /// The agent asks a question before it does the work.
    pub asks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Echo,
    Mailbox,
    Streaming,
    Polled,
    /// A remote whose card allows a resend.
    Deduplicating,
    Endpoint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    Block,
    Poll,
    Stream,
    /// Sends to both replicas at the same moment.
    SendTwice,
    Cancel,
}

impl Route {
    const ALL: [Self; 6] =
        [Self::Echo, Self::Mailbox, Self::Streaming, Self::Polled, Self::Deduplicating, Self::Endpoint];

    /// Of its agent or endpoint.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Job {
    pub fn question(self) -> String {
        format!("{} ask", self.number)
    }

    pub fn order(self) -> String {
        format!("{} work", self.number)
    }
}

/// The number of the job that a message belongs to, and whether it calls for a question.
pub fn interpret(words: &str) -> Option<(usize, bool)> {
    let (number, verb) = words.split_once(' ')?;
    Some((number.parse().ok()?, verb == "ask"))
}

pub fn rounds(seed: u64, tasks: usize, faults: usize) -> Vec<Round> {
    let (mut rng, mut deck) = (StdRng::seed_from_u64(seed), Vec::new());
    let mut rounds = Vec::new();
    while rounds.len() < faults {
        let Some((fault, lasts)) = deck.pop() else {
            deck = one_of_each(&mut rng);
            continue;
        };
        let [calm, lasts] = [CALM_MILLISECONDS, lasts].map(|range| Duration::from_millis(rng.random_range(range)));
        let numbers = tasks * rounds.len() / faults..tasks * (rounds.len() + 1) / faults;
        rounds.push(Round { calm, fault, lasts, jobs: numbers.map(|number| job(number, &mut rng)).collect() });
    }
    rounds
}

fn one_of_each(rng: &mut StdRng) -> Vec<(Fault, Range<u64>)> {
    let mut replica = || rng.random_range(0..2);
    let mut deck = vec![
        (Fault::Kill(replica()), BRIEF),
        (Fault::KillBoth, BRIEF),
        (Fault::Terminate(replica()), BRIEF),
        (Fault::Pause(replica()), BRIEF),
        (Fault::Pause(replica()), BEYOND_THE_LEASE),
        (Fault::DatabaseCrash, BRIEF),
        (Fault::DatabaseCrash, BEYOND_THE_LEASE),
        (Fault::DatabaseRestart, BRIEF),
        (Fault::Remotes(Mood::Busy), BRIEF),
        (Fault::Remotes(Mood::Flaky), BRIEF),
    ];
    deck.shuffle(rng);
    deck
}

fn job(number: usize, rng: &mut StdRng) -> Job {
    let manners = [Manner::Block, Manner::Poll, Manner::Stream, Manner::Stream, Manner::SendTwice, Manner::Cancel];
    let route = *Route::ALL.choose(rng).expect("there are routes");
    let manner = *manners.choose(rng).expect("there are manners");
    Job { number, route, manner, asks: route != Route::Echo && manner != Manner::Cancel && rng.random_bool(0.2) }
}
