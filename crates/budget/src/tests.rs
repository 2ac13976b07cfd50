use std::pin::pin;

use futures_util::{FutureExt, future::join_all};
use postern_domain::TenantId;

use crate::{Budget, Claim, Claimant, Limiter, MemoryStage, SMALL_BYTES, ShareGroup};

const UNIT: usize = 2 * SMALL_BYTES;

fn tenant() -> ShareGroup {
    ShareGroup::Callers(TenantId::generate())
}

fn greedy(budget: &Budget, claimant: impl Into<Claimant>) -> Claim {
    let mut claim = budget.claim(claimant);
    while claim.try_add(1).is_ok() {}
    claim
}

#[test]
fn each_greedy_tenant_leaves_a_quarter_of_what_it_found_and_gives_all_back() {
    let budget = Budget::new("test", 6400);
    for _ in 0..2 {
        let claims = [tenant(), tenant(), tenant()].map(|tenant| greedy(&budget, tenant));
        assert_eq!(claims.each_ref().map(Claim::amount), [4800, 1200, 300]);
    }
    assert_eq!(budget.used(), 0);
}

#[test]
fn each_greedy_caller_leaves_a_quarter_of_what_its_tenant_had_left() {
    let (budget, acme) = (Budget::new("test", 6400), tenant());
    let claims = ["ada", "bob", "cyd"].map(|name| greedy(&budget, acme.member(name)));
    assert_eq!(claims.each_ref().map(Claim::amount), [3600, 900, 225]);
}

#[test]
fn a_refusal_says_who_uses_the_share_and_names_no_other_caller() {
    let (budget, acme) = (Budget::new("test", 6400), tenant());
    let _held = greedy(&budget, acme.member("ada"));
    let refusal = |claimant| budget.claim(claimant).try_add(1500).unwrap_err().to_string();
    assert!(refusal(acme.member("ada")).starts_with("this caller, ada, is using its whole share"));
    assert!(refusal(acme.member("bob")).starts_with("other callers are using this tenant's"));
    let _more = greedy(&budget, acme);
    assert!(refusal(tenant().member("cyd")).starts_with("other tenants"));
}

#[test]
fn an_overdraft_counts_against_its_claimant_alone() {
    let (budget, acme) = (Budget::new("test", 6400), tenant());
    let mut overdrawn = budget.claim(acme.member("ada"));
    overdrawn.add(1_000_000);
    assert!(budget.admit(acme.member("ada")).is_err());
    assert_eq!(greedy(&budget, acme.member("bob")).amount(), 900);
    drop(overdrawn);
    assert!(budget.admit(acme.member("ada")).is_ok());
}

#[test]
fn caches_leave_room_for_work() {
    let (budget, ada) = (Budget::new("test", 32 * UNIT), tenant().member("ada"));
    let mut cache = budget.claim(ada.clone());
    assert!(cache.try_keep(9 * UNIT));
    assert!(!cache.try_keep(10 * UNIT));
    assert!(budget.claim(ada).try_add(9 * UNIT).is_ok());
}

#[tokio::test]
async fn a_reply_of_any_size_is_made_but_the_next_waits_for_it() {
    let (budget, acme) = (Budget::new("test", 16 * UNIT), tenant());
    let (ada, bob) = (acme.member("ada"), acme.member("bob"));
    let first = budget.claim_in_turn(&ada, 100 * UNIT).await;

    let mut second = pin!(budget.claim_in_turn(&ada, UNIT));
    assert!((&mut second).now_or_never().is_none());
    let bobs = budget.claim_in_turn(&bob, 100 * UNIT).now_or_never().unwrap();
    let cyd = tenant().member("cyd");
    assert!(budget.claim_in_turn(&cyd, UNIT).now_or_never().is_some());
    assert!(budget.claim_in_turn(&cyd, 100 * UNIT).now_or_never().is_none());
    drop((first, bobs));
    assert_eq!(second.await.amount(), UNIT);
}

#[tokio::test]
async fn jobs_that_each_need_more_than_there_is_all_finish_and_few_overdraw_at_once() {
    const NEED: usize = 20;
    let (budget, acme) = (Budget::new("test", 16 * UNIT), tenant());
    let job = async |number: usize| {
        let (caller, mut peak) = (acme.member(format!("caller {}", number % 5)), 0);
        let (replies, loads) =
            (budget.allowance(caller.clone(), MemoryStage::Reply), budget.allowance(caller, MemoryStage::Load));
        let mut claims = Vec::new();
        for allowance in [replies, loads] {
            for _ in 0..NEED {
                claims.push(allowance.claim(UNIT).await);
                peak = peak.max(budget.used());
                tokio::task::yield_now().await;
            }
        }
        peak
    };
    let peak = join_all((0..50).map(job)).await.into_iter().max();
    assert!(peak <= Some((16 + 4 * NEED) * UNIT), "{peak:?}");
    assert_eq!(budget.used(), 0);
}

#[tokio::test]
async fn a_job_that_stalls_with_its_pass_stops_no_other_callers() {
    let (budget, acme) = (Budget::new("test", 16 * UNIT), tenant());
    let large = async |name| budget.allowance(acme.member(name), MemoryStage::Reply).claim(100 * UNIT).await;
    let _stalled = large("ada").await;
    assert!(large("ada").now_or_never().is_none());
    assert!(large("bob").now_or_never().is_some());
}

#[tokio::test]
async fn a_limiter_forgets_a_key_that_nobody_holds_or_waits_for() {
    let limiter = Limiter::new(1);
    let place = limiter.enter("ada").await;
    let mut waiter = Box::pin(limiter.enter("ada"));
    assert!((&mut waiter).now_or_never().is_none());
    assert!(limiter.enter("bob").now_or_never().is_some());
    drop(place);
    drop(waiter);
    assert!(limiter.is_idle());
}
