//! An agent for the tests and the benchmark.

use std::sync::Arc;

use postern_domain::{Agent, AgentId, AgentKind, AllowList, Profile, Skill, Timestamp};

pub fn agent(name: &str, description: &str, skills: &[&str]) -> Arc<Agent> {
    let skills =
        skills.iter().map(|&skill| Skill { id: skill.into(), name: skill.into(), ..Skill::default() }).collect();
    Arc::new(Agent {
        id: AgentId::generate(),
        name: name.parse().expect("a valid name"),
        kind: AgentKind::Echo,
        owner: "owner@example.com".parse().expect("a valid email"),
        exposed: true,
        allow_list: AllowList::default(),
        deduplicate: true,
        public_card: true,
        listed: false,
        answers: None,
        description: None,
        template: None,
        profile: Profile { display_name: name.into(), description: description.into(), skills, ..Profile::default() },
        remote: None,
        controls: Default::default(),
        created_at: Timestamp::UNIX_EPOCH,
        updated_at: Timestamp::UNIX_EPOCH,
    })
}
