//! All that the seed decides: the jobs and the faults. How they interleave is up to the machine.

use std::{ops::Range, time::Duration};

use rand::{
    RngExt, SeedableRng,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};

use super::remote::Mood;

const CALM_MILLISECONDS: Range<u64> = 1_000..3_000;
const BRIEF: Range<u64> = 500..3_000;
/// Longer than a replica's lease, and the time that another takes to notice. Nor may a connection be silent so long.
const BEYOND_THE_LEASE: Range<u64> = 18_000..20_000;
/// One job in so many has a large message and as large an answer, of one of these sizes.
const LARGE_ONE_IN: usize = 250;
const LARGE_KIB: [usize; 8] = [64, 64, 64, 64, 256, 256, 1024, 4096];
/// Long enough to be stored as a difference when it is restated.
const MEDIUM_BYTES: usize = 600;
const REJECTED_ONE_IN: usize = 5;
/// In an upgrade, at most so many faults meet the old release alone, and then both releases. The rest test the new one.
const FAULTS_BEFORE_UPGRADE: usize = 2;
const FAULTS_DURING_UPGRADE: usize = 10;

/// Some calm, then one fault, with jobs starting all along.
pub struct Round {
    pub calm: Duration,
    pub fault: Fault,
    /// At the same time, once there are connectors.
    pub connector_fault: ConnectorFault,
    pub lasts: Duration,
    pub jobs: Vec<Job>,
    /// The limits and rules are set before it. Only later jobs go to [`Route::CONTROLLED`] and [`Route::Connected`].
    pub begins_controls: bool,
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
    /// Stops a replica of the old release, and starts the new one in its place.
    Upgrade(usize),
}

/// The numbers are of backends.
#[derive(Clone, Copy, Debug)]
pub enum ConnectorFault {
    Kill(usize),
    Pause(usize),
}

/// What one client wants: one task.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub number: usize,
    pub route: Route,
    pub manner: Manner,
    /// The agent asks a question before it does the work.
    pub asks: bool,
    /// How many bytes the order and its answer have beside their words.
    pub padding: usize,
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
    /// Two backends, which together take only so many tasks at once.
    Limited,
    /// Each message waits for approval.
    Approved,
    /// The caller has a quota for half of these jobs.
    Rationed,
    /// Two backends, each behind a connector.
    Connected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    Block,
    Poll,
    Stream,
    /// Streams, and reads more slowly than the agent writes.
    StreamSlowly,
    /// Sends to both replicas at the same moment.
    SendTwice,
    Cancel,
}

impl Route {
    const PLAIN: [Self; 6] =
        [Self::Echo, Self::Mailbox, Self::Streaming, Self::Polled, Self::Deduplicating, Self::Endpoint];
    pub const CONTROLLED: [Self; 3] = [Self::Limited, Self::Approved, Self::Rationed];

    /// Whether its card allows a resend. A task that failed in doubt would free its slot while its agent still worked.
    pub fn deduplicates(self) -> bool {
        self == Self::Deduplicating || Self::CONTROLLED.contains(&self)
    }

    pub fn backends(self) -> usize {
        if matches!(self, Self::Limited | Self::Connected) { 2 } else { 1 }
    }

    /// Of its agent or endpoint.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Job {
    /// What the approver decides, for a job that needs approval.
    pub fn deserves_approval(number: usize) -> bool {
        !number.is_multiple_of(REJECTED_ONE_IN)
    }

    pub fn question(self) -> String {
        format!("{} ask 0 ", self.number)
    }

    pub fn order(self) -> String {
        format!("{} work {} {}", self.number, self.padding, filler(self.number, self.padding))
    }
}

/// What an agent makes of a message.
pub struct Order {
    pub job: usize,
    /// It calls for a question.
    pub asks: bool,
    /// For the answer.
    pub padding: usize,
}

impl Order {
    /// The start of a message is enough, which is all that a mailbox shows of a large one.
    pub fn read(words: &str) -> Option<Self> {
        let mut words = words.split(' ');
        Some(Self {
            job: words.next()?.parse().ok()?,
            asks: words.next()? == "ask",
            padding: words.next()?.parse().ok()?,
        })
    }

    /// Tells a job's two messages apart.
    pub fn name(&self) -> String {
        format!("{} {}", self.job, if self.asks { "ask" } else { "work" })
    }
}

/// About `bytes` of text that no other job has.
pub fn filler(job: usize, bytes: usize) -> String {
    let word = format!("{job}-filler.");
    word.repeat(bytes / word.len())
}

/// `upgrades` adds a round for each replica's replacement.
pub fn rounds(seed: u64, tasks: usize, faults: usize, upgrades: bool) -> Vec<Round> {
    let (mut rng, mut schedule) = (StdRng::seed_from_u64(seed), Vec::new());
    while schedule.len() < faults {
        schedule.extend(one_of_each(&mut rng));
    }
    schedule.truncate(faults);
    if upgrades {
        add_upgrades(&mut schedule);
    }
    let count = schedule.len();
    let last_upgrade = schedule.iter().rposition(|(fault, _)| matches!(fault, Fault::Upgrade(_)));
    let first_controlled = last_upgrade.map_or(count / 5, |last| last + 1);
    let round = |(index, (fault, lasts)): (usize, _)| {
        let [calm, lasts] = [CALM_MILLISECONDS, lasts].map(|range| Duration::from_millis(rng.random_range(range)));
        let numbers = tasks * index / count..tasks * (index + 1) / count;
        let mut routes = Route::PLAIN.to_vec();
        if index >= first_controlled {
            routes.extend(Route::CONTROLLED.into_iter().chain([Route::Connected]));
        }
        let jobs = numbers.map(|number| job(number, &routes, &mut rng)).collect();
        let connector_fault = [ConnectorFault::Kill, ConnectorFault::Pause][index % 2](rng.random_range(0..2));
        Round { calm, fault, connector_fault, lasts, jobs, begins_controls: index == first_controlled }
    };
    schedule.into_iter().enumerate().map(round).collect()
}

/// The old release does not start on an upgraded database, so between the two replacements only the new one is stopped.
fn add_upgrades(schedule: &mut Vec<(Fault, Range<u64>)>) {
    let first = FAULTS_BEFORE_UPGRADE.min(schedule.len() / 10);
    let second = first + FAULTS_DURING_UPGRADE.min(schedule.len() / 2);
    for (fault, _) in &mut schedule[first..second] {
        *fault = match *fault {
            Fault::Kill(_) | Fault::KillBoth => Fault::Kill(0),
            Fault::Terminate(_) => Fault::Terminate(0),
            other => other,
        };
    }
    schedule.insert(second, (Fault::Upgrade(1), BRIEF));
    schedule.insert(first, (Fault::Upgrade(0), BRIEF));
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

fn job(number: usize, routes: &[Route], rng: &mut StdRng) -> Job {
    let manners = [Manner::Block, Manner::Poll, Manner::Stream, Manner::Stream, Manner::SendTwice, Manner::Cancel];
    let route = *routes.choose(rng).expect("there are routes");
    let is_large = number.is_multiple_of(LARGE_ONE_IN);
    let padding = match rng.random_bool(0.1) {
        _ if is_large => LARGE_KIB.choose(rng).expect("there are sizes") * 1024,
        true => MEDIUM_BYTES,
        false => 0,
    };
    // Only a large answer fills a slow reader's connection.
    let is_slow = rng.random_bool(if is_large { 0.4 } else { 0.03 });
    let manner = if is_slow { Manner::StreamSlowly } else { *manners.choose(rng).expect("there are manners") };
    let asks = route != Route::Echo && manner != Manner::Cancel && rng.random_bool(0.2);
    Job { number, route, manner, asks, padding }
}
