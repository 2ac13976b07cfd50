//! Reading the file as people write and save it.

use std::fs::File;

use serde_json::json;

use super::Project;
use crate::{
    management::{assert_says, fields},
    support::run,
};

const FILE: &str = "\
agents:
  - &first
    name: 007
    description: Café $${HOME}
    exposed: true
    template: |
      version: 1.10
      capabilities: [spying]
  - <<: *first
    name: no
";

#[tokio::test]
async fn values_stay_as_written_however_the_file_is_saved() {
    let project = Project::start().await;
    assert_eq!(project.apply(FILE, "").await, ["create agent 007", "create agent no"]);
    let agent = project.world.admin.read("/agents/no").await;
    let shown = json!([agent["description"], agent["exposed"], agent["version"], fields(&agent["skills"], "id")]);
    assert_eq!(shown, json!(["Café ${HOME}", true, "1.10", ["spying"]]));

    let windows = format!("\u{feff}{}", FILE.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let marked = format!("# Ours\n---\n{}...\n", FILE.replace("true", "Yes # public"));
    let pasted = format!("```yaml\n{}```", FILE.replace("  ", "\u{a0} ").replace(": ", ":\u{a0}"));
    for saved in [windows.into_bytes(), utf16, pasted.into_bytes(), marked.into_bytes()] {
        assert_eq!(project.apply(saved, "--prune").await, [""; 0]);
    }
    let piped = File::open(project.folder.path().join("postern.yaml")).unwrap();
    let printed = run(project.world.admin.command(&["apply", "-f", "-"]).stdin(piped)).await.success();
    assert_eq!(printed, "Nothing to change.\n");
}

#[tokio::test]
async fn a_fault_anywhere_gets_its_line_and_nothing_is_made() {
    let project = Project::start().await;
    project.save("broken.yaml", "name: a\nversion: a: b");
    project.save("empty.yaml", "\n");
    project.world.admin.agent(json!({"name": "old"})).await;
    let untouched = project.audit_log().await;

    for (second_agent, clue) in [
        ("name: a: b", "line 4"),
        ("name: GOOD", "line 4: agents[1].name: an earlier entry has the same"),
        ("type: echo", "line 4: agents[1]: missing field `name`"),
        ("name: old", "line 4: agents[1].type: this cannot be changed"),
        ("name: a\n  exposd: true", "line 5: agents[1].exposd: unknown field"),
        ("name: a\n  exposed: maybe", "line 5: agents[1].exposed: use true or false"),
        ("name: a\n  name: b", "line 5"),
        ("name: a\n  owner: ada@example.com", "line 5: agents[1].owner: list ada@example.com under `users`"),
        ("name: a\n  allow_list:", "line 5: agents[1].allow_list: give it a value"),
        ("name: a\n  allow_list: [@good]", "put quotes around"),
        ("name: a\n  allow_list: [*@example.com]", "put quotes around"),
        ("name: a\n  allow_list:\n  - '@old'", "line 5: agents[1].allow_list: @old would be pruned"),
        ("name: a\n  allow_list:\n  - tenant\n  - ${CRM_TOKEN}", "line 7: agents[1].allow_list[1]: "),
        ("name: a\n  description: ${NOT_SET_ANYWHERE}", "line 5: agents[1].description: the variable NOT_SET_ANYWHERE"),
        ("name: a\n  description: $CRM_TOKEN", "needs braces"),
        ("name: a\n  template: missing.yaml", "line 5: agents[1].template: cannot read"),
        ("name: a\n  template: empty.yaml", "empty.yaml is empty"),
        ("name: a\n  template: broken.yaml", "line 5: agents[1].template: the template cannot be read"),
        (
            "name: a\n  type: a2a\n  remote:\n    url: ${PARTNER}\n    auth: ${CRM_TOKEN}",
            "line 8: agents[1].remote.auth",
        ),
        ("name: a\n  type: a2a\n  remote:\n    url: scout.example", "line 7: agents[1].remote.url"),
        ("name: a\n---\nusers: []", "document"),
    ] {
        let file = format!("settings: {{outbound_enabled: true}}\nagents:\n- name: good\n- {second_agent}\n");
        assert_says(&project.run(file, "--prune").await.failure(), &["postern.yaml", clue]);
    }
    for (file, clue) in
        [(&b"# Nothing yet\n"[..], "`agents:`"), (b"agents:\n- name: caf\xe9", "line 2: this is not UTF-8")]
    {
        assert_says(&project.run(file, "--prune").await.failure(), &["postern.yaml", clue]);
    }
    assert_eq!(project.audit_log().await, untouched);
}
