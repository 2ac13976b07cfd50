//! The one rule for who may call an agent. It is pure, and refuses whatever it does not expressly admit.

use postern_domain::{Agent, AgentKind, Principal, Role};
use postern_modules::Off;
use serde::{Deserialize, Serialize};

use crate::{NOT_ON_ALLOW_LIST, Refusal, refusal::Denial};

/// Where a call came in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Door {
    /// `/a2a/{agent}`
    Agent,
    /// `/a2a/v1/grid`
    Grid,
    Mcp,
    /// `/a2a/v1/endpoints/{name}`, and the MCP tools that call endpoints.
    Endpoint,
}

/// Whether `caller` may have anything to do with `agent`.
pub(crate) fn may_reach(caller: &Principal, agent: &Agent, door: Door, a2a: Result<(), Off>) -> Result<(), Denial> {
    if door != Door::Mcp {
        a2a?;
    }
    let is_neighbour = matches!((caller, door), (Principal::Agent { .. }, Door::Grid | Door::Mcp));
    let is_exposed = agent.exposed && a2a.is_ok();
    if !is_neighbour && !is_exposed {
        let cause = if agent.exposed { "A2A is off, so no agent is exposed" } else { "the agent is not exposed" };
        return Err(Refusal::AgentNotFound.because(cause));
    }
    if !owns(caller, agent) && !agent.allow_list.admits(caller) {
        return Err(Refusal::NotAllowed.because(NOT_ON_ALLOW_LIST));
    }
    Ok(())
}

/// The same, and a message to an `a2a` or `connected` agent needs A2A whichever door it came through.
pub(crate) fn may_send(caller: &Principal, agent: &Agent, door: Door, a2a: Result<(), Off>) -> Result<(), Denial> {
    may_reach(caller, agent, door, a2a)?;
    if matches!(agent.kind, AgentKind::A2a | AgentKind::Connected) {
        a2a?;
    }
    Ok(())
}

/// Whether `caller` may try `agent` from the console. Its owner and the admins could expose it to themselves anyway.
pub(crate) fn may_try(caller: &Principal, agent: &Agent, a2a: Result<(), Off>) -> Result<(), Refusal> {
    if !owns(caller, agent) && !matches!(caller, Principal::Person { role: Role::Admin, .. }) {
        return Err(Refusal::AgentNotFound);
    }
    if matches!(agent.kind, AgentKind::A2a | AgentKind::Connected) {
        a2a?;
    }
    Ok(())
}

/// Whether `caller` could still get a message to `agent` at some door, with A2A on and the agent exposed.
pub fn is_welcome(caller: &Principal, agent: &Agent) -> bool {
    agent.allow_list.admits(caller) || may_try(caller, agent, Ok(())).is_ok()
}

/// Whether the caller owns the agent. An end user is never the account of the same email.
pub(crate) fn owns(caller: &Principal, agent: &Agent) -> bool {
    matches!(caller, Principal::Person { email, .. } if *email == agent.owner)
}

#[cfg(test)]
mod tests {
    use postern_domain::{Agent, AgentId, AgentKind, Clock, EndUser, EndUserName, PersonId, Principal, Profile, Role};
    use postern_modules::Off;

    use super::{Door, may_send};
    use crate::Refusal;

    const CALLERS: [&str; 8] = ["owner", "admin", "member", "guest", "agent", "signed", "user", "user-as-owner"];

    fn caller(name: &str) -> Principal {
        let email = |local: &str| format!("{local}@acme.test").parse().unwrap();
        let person =
            |role| Principal::Person { id: PersonId::generate(), email: email(name), role, groups: Default::default() };
        match name {
            "admin" => person(Role::Admin),
            "owner" | "member" => person(Role::Member),
            "guest" => person(Role::Guest),
            "agent" => Principal::Agent { id: AgentId::generate(), name: "buyer".parse().unwrap() },
            "signed" => Principal::Signed("aauth:buyer@acme.test".parse().unwrap()),
            "user" => Principal::EndUser(EndUser::first_named(EndUserName::Person(email("user")))),
            _ => Principal::EndUser(EndUser::first_named(EndUserName::Person(email("owner")))),
        }
    }

    fn agent(kind: AgentKind, exposed: bool, allow_list: &[&str]) -> Agent {
        let entries: Vec<_> = allow_list.iter().map(|entry| entry.parse().unwrap()).collect();
        Agent {
            id: AgentId::generate(),
            name: "scout".parse().unwrap(),
            kind,
            owner: "owner@acme.test".parse().unwrap(),
            exposed,
            allow_list: entries.try_into().unwrap(),
            deduplicate: true,
            public_card: true,
            listed: false,
            answers: None,
            description: None,
            template: None,
            profile: Profile::default(),
            remote: None,
            controls: Default::default(),
            created_at: Clock::system().now(),
            updated_at: Clock::system().now(),
        }
    }

    fn admitted(agent: &Agent, door: Door, a2a: Result<(), Off>) -> Vec<&'static str> {
        CALLERS.into_iter().filter(|name| may_send(&caller(name), agent, door, a2a).is_ok()).collect()
    }

    #[test]
    fn an_allow_list_admits_the_owner_and_its_entries() {
        for (list, expected) in [
            (&[][..], &["owner", "admin", "member", "agent"][..]),
            (&["tenant"], &["owner", "admin", "member", "agent"]),
            (&["owner"], &["owner"]),
            (&["GUEST@acme.test", "user@acme.test"], &["owner", "guest", "user"]),
            (&["*@acme.test"], &["owner", "admin", "member", "guest", "user", "user-as-owner"]),
            (&["*@test", "*@sub.acme.test", "buyer@acme.test", "aauth:Buyer@acme.test"], &["owner"]),
            (&["@buyer"], &["owner", "agent"]),
            (&["aauth:buyer@acme.test"], &["owner", "signed"]),
            (&["aauth:*@ACME.test"], &["owner", "signed"]),
            (&["aauth:*@test", "group:buyer", "app:buyer"], &["owner"]),
        ] {
            for door in [Door::Agent, Door::Grid, Door::Mcp] {
                assert_eq!(admitted(&agent(AgentKind::Mcp, true, list), door, Ok(())), expected, "{list:?} {door:?}");
            }
        }
    }

    #[test]
    fn only_the_tenants_agents_get_by_without_exposure_and_only_on_the_grid() {
        let everyone = ["tenant", "*@acme.test", "aauth:buyer@acme.test"];
        for (kind, exposed, door, a2a, expected) in [
            (AgentKind::Mcp, false, Door::Agent, Ok(()), &[][..]),
            (AgentKind::Mcp, false, Door::Grid, Ok(()), &["agent"]),
            (AgentKind::A2a, false, Door::Mcp, Ok(()), &["agent"]),
            (AgentKind::Mcp, true, Door::Agent, Err(Off::A2a), &[]),
            (AgentKind::Mcp, true, Door::Grid, Err(Off::A2a), &[]),
            (AgentKind::Mcp, true, Door::Mcp, Err(Off::A2a), &["agent"]),
            (AgentKind::A2a, true, Door::Mcp, Err(Off::A2a), &[]),
        ] {
            assert_eq!(admitted(&agent(kind, exposed, &everyone), door, a2a), expected, "{kind:?} {door:?} {a2a:?}");
        }
    }

    #[test]
    fn a_hidden_agent_looks_missing_even_to_a_caller_who_is_off_its_list() {
        let refusal = |exposed| {
            may_send(&caller("guest"), &agent(AgentKind::Echo, exposed, &[]), Door::Agent, Ok(())).unwrap_err().refusal
        };
        assert!(matches!((refusal(false), refusal(true)), (Refusal::AgentNotFound, Refusal::NotAllowed)));
    }
}
