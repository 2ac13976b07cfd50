//! The console over plain HTTP. What needs a real browser is in tests/browser.

mod access;
mod calling;
mod connectors;
mod controls;
mod figures;
mod finding;
mod forms;
mod long_lists;
mod refusals;
mod remote_form;
mod signing_in;
mod tasks;
mod truth;

use reqwest::{Client, RequestBuilder, redirect::Policy};
use serde_json::{Value, json};

use crate::support::{Admin, Caller, Response, fetch, unique};

pub const PASSWORD: &str = "correct horse battery staple";
pub const OPERATOR: &str = "admin@localhost";

/// Follows no redirect, and keeps only the sign-in cookie. Paths are relative to `/console`.
#[derive(Clone)]
pub struct Browser {
    at: Caller,
    /// `name=value`, or empty.
    cookie: String,
}

impl Browser {
    pub fn at(tenant: &Caller) -> Self {
        Self { at: tenant.anyone(), cookie: String::new() }
    }

    /// Signed in by accepting an invitation.
    pub async fn of(admin: &Admin, email: &str) -> Self {
        let (mut browser, token) = (Self::at(admin), invitation(admin, email).await);
        browser.keep_cookie(&browser.post("/join", &[("token", &token), ("new_password", PASSWORD)]).await);
        browser
    }

    /// A new member, and their email.
    pub async fn of_member(admin: &Admin) -> (Self, String) {
        let email = format!("{}@example.test", unique("member"));
        admin.api("POST", "/users", json!({"email": email})).await;
        (Self::of(admin, &email).await, email)
    }

    #[track_caller]
    pub fn keep_cookie(&mut self, response: &Response) {
        let cookies = response.headers.get_all("set-cookie").iter().map(|cookie| cookie.to_str().unwrap());
        let sign_in = cookies.filter_map(|cookie| cookie.split(';').next()).find(|pair| pair.contains("sign_in"));
        self.cookie = sign_in.unwrap_or_else(|| panic!("not signed in: {response:?}")).into();
    }

    /// `path` is whole here.
    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        thread_local!(static CLIENT: Client =
            Client::builder().no_proxy().pool_max_idle_per_host(0).redirect(Policy::none()).build().unwrap());
        let request = self.at.request(method, path).header("cookie", &self.cookie).build().unwrap();
        RequestBuilder::from_parts(CLIENT.with(Client::clone), request)
    }

    pub async fn get(&self, path: &str) -> Response {
        fetch(self.request("GET", &format!("/console{path}"))).await
    }

    pub async fn post(&self, path: &str, form: &[(&str, &str)]) -> Response {
        fetch(self.request("POST", &format!("/console{path}")).form(form)).await
    }

    /// A page that must be there.
    pub async fn page(&self, path: &str) -> String {
        let response = self.get(path).await;
        assert_eq!(response.status, 200, "{path}: {}", response.text);
        response.text
    }

    /// The page that the first link with this `text` on `page` leads to.
    async fn follow(&self, page: &str, text: &str) -> String {
        let is_it = |link: &&str| link.split_once('>').is_some_and(|(_, rest)| rest.trim_start().starts_with(text));
        let link = page.split("<a ").skip(1).find(is_it).unwrap_or_else(|| panic!("no link {text} in {page}"));
        self.page(&unescaped(between(link, r#"href="/console"#, "\""))).await
    }

    /// Sends `fields` as the form on `page` would, with what that page showed in them.
    pub async fn submit(&self, page: &str, path: &str, fields: &[(&str, &str)]) -> Response {
        let hidden = page.split(r#"<input type="hidden" name="shown."#).skip(1);
        let shown = hidden.map(|input| {
            (between(&format!("<{input}"), "<", "\"").to_owned(), unescaped(between(input, "value=\"", "\"")))
        });
        let shown: Vec<_> =
            shown.flat_map(|(name, value)| [(format!("shown.{name}"), value.clone()), (name, value)]).collect();
        let form: Vec<_> =
            shown.iter().map(|(name, value)| (&**name, &**value)).chain(fields.iter().copied()).collect();
        self.post(path, &form).await
    }

    pub async fn is_signed_in(&self) -> bool {
        self.get("/account").await.status == 200
    }

    pub async fn sign_in(&self, email: &str, password: &str) -> Response {
        self.post("/sign-in", &[("email", email), ("password", password)]).await
    }
}

/// The token of a new invitation link.
async fn invitation(admin: &Admin, email: &str) -> String {
    let invitation = admin.api("POST", &format!("/users/{email}/invitation"), json!({})).await;
    token_in(invitation["url"].as_str().unwrap())
}

fn token_in(text: &str) -> String {
    let (_, rest) = text.split_once("/console/join?token=").unwrap_or_else(|| panic!("no link in {text}"));
    rest.chars().take_while(|character| character.is_ascii_alphanumeric() || "-_".contains(*character)).collect()
}

#[track_caller]
pub fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let found = text.split_once(start).and_then(|(_, rest)| rest.split_once(end));
    found.unwrap_or_else(|| panic!("no {start} in {text}")).0
}

pub fn unescaped(html: &str) -> String {
    html.replace("&#34;", "\"").replace("&#39;", "'").replace("&#38;", "&").replace("&amp;", "&")
}

fn rows(page: &str) -> usize {
    page.matches("row-link").count()
}

fn task_path(task: &Value) -> String {
    format!("/tasks/{}", task["id"].as_str().unwrap())
}

/// Sends a task to a mailbox, which ends it in `state`.
async fn ended_by(mailbox: &Caller, caller: &Caller, state: &str, words: &str) -> Value {
    let task = caller.submit(&mailbox.name, &unique("work")).await;
    mailbox.read_one().await;
    mailbox.tool("reply", json!({"message_id": task["id"], "state": state, "message": words})).await;
    task
}

/// The error that a page shows beside `field`.
#[track_caller]
fn error_at<'a>(page: &'a Response, field: &str) -> &'a str {
    between(&page.text, &format!(r#"id="{field}-notes" class="notes"><p class="error">"#), "</p>")
}
