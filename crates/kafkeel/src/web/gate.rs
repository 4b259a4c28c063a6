//! Decides whether a request reaches the routes.

use std::net::IpAddr;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use super::activity::Activity;
use super::logins::{Checker, Login};
use super::policy::Policy;
use super::rate_limit::RateLimit;
use super::renewal::Renewing;

/// An orchestrator's probes carry no login.
const PROBES: [&str; 2] = ["/healthz", "/readyz"];

pub(super) struct Gate {
    policy: Renewing,
    logins: Checker,
    routes: TowerToHyperService<Router>,
}

/// The other end of one connection.
pub(super) struct Client {
    pub address: IpAddr,
    pub activity: Arc<Activity>,
    /// The one that held when it connected.
    pub policy: Arc<Policy>,
}

impl Gate {
    pub fn new(policy: Renewing, router: Router) -> Result<Self> {
        Ok(Self { policy, logins: Checker::new()?, routes: TowerToHyperService::new(router) })
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.policy.current()
    }

    pub async fn answer(&self, client: &Client, request: Request) -> Response {
        client.activity.record(false);
        let policy = self.policy();
        let mut response = self.admit(&policy, client, request).await;
        let headers = response.headers_mut();
        for (name, value) in &policy.headers {
            // A browser obeys every policy, so the page's own still holds.
            if name == header::CONTENT_SECURITY_POLICY {
                headers.append(name, value.clone());
            } else {
                headers.insert(name, value.clone());
            }
        }
        // Its certificate may no longer be welcome, which only a new handshake can tell.
        if !Arc::ptr_eq(&policy, &client.policy) {
            headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        response.map(|body| Arc::clone(&client.activity).watch(body))
    }

    async fn admit(&self, policy: &Policy, client: &Client, request: Request) -> Response {
        let is_probe = PROBES.contains(&request.uri().path());
        let offered = request.headers().get(header::AUTHORIZATION);
        let login = self.logins.check(&policy.users, offered, client.address).await;
        // Only those who are let in count, or wrong passwords would use up the scraper's share.
        let has_room = || policy.rate_limit.as_ref().is_none_or(RateLimit::admits);
        match login {
            Login::Good if is_probe || has_room() => self.route(client, request).await,
            // The reason names brokers and their faults.
            _ if is_probe => match self.route(client, request).await.status() {
                StatusCode::OK => "ok\n".into_response(),
                status => status.into_response(),
            },
            Login::Bad => {
                let ask = [(header::WWW_AUTHENTICATE, r#"Basic realm="kafkeel", charset="UTF-8""#)];
                (StatusCode::UNAUTHORIZED, ask, "Unauthorized\n").into_response()
            }
            Login::Good | Login::Unchecked => {
                (StatusCode::TOO_MANY_REQUESTS, "Too Many Requests\n").into_response()
            }
        }
    }

    async fn route(&self, client: &Client, request: Request) -> Response {
        client.activity.record(true);
        let Ok(response) = self.routes.call(request).await;
        response
    }
}
