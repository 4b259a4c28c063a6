//! The routes. Whatever takes time to render does so off the thread that accepts requests.

use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};

use super::page::{self, Query, View};
use super::stream::streamed;
use super::{All, Watched, api, metrics};

const METRICS_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
/// Even a name that slipped past the escaping could then run nothing and load nothing.
const POLICY: &str =
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:";

type Shared = State<Arc<Watched>>;

pub(super) fn router(all: &All, metrics_path: Option<&str>) -> Result<Router> {
    let router = match &all[..] {
        [only] if !only.is_listed => of_cluster(only),
        _ => of_list(all),
    };
    let mut router = router.fallback(async || {
        (StatusCode::NOT_FOUND, "There is no such page. See /, /metrics and /api/v1/status.\n")
    });
    if let Some(path) = metrics_path.filter(|path| *path != "/metrics") {
        const TAKEN: [&str; 7] = ["", "topics", "groups", "brokers", "api", "healthz", "readyz"];
        let is_plain = path.starts_with('/')
            && path.chars().all(|c| c.is_ascii_alphanumeric() || "/-_".contains(c));
        ensure!(
            is_plain && !TAKEN.contains(&path.split('/').nth(1).unwrap_or("")),
            "--web.telemetry-path must be a path that is not in use, such as /kafka/metrics"
        );
        // It outranks a page of the same path.
        router = Router::new().route(path, scrape(Arc::clone(all))).fallback_service(router);
    }
    let guard = async |mut response: Response| {
        let headers = [
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-store"),
        ];
        response
            .headers_mut()
            .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    };
    Ok(router.layer(axum::middleware::map_response(guard)))
}

fn of_list(all: &All) -> Router {
    let front = async |State(all): State<All>| html(move || page::clusters(&all)).await;
    let router = Router::new().route("/", get(front)).nest("/api/v1", api::router_of_all());
    let mut router = router.with_state(Arc::clone(all)).merge(common(Arc::clone(all)));
    for (name, watched) in all.iter().filter_map(|watched| Some((watched.label()?, watched))) {
        // Links are relative, so the slash matters.
        let with_slash = Redirect::permanent(&format!("{name}/"));
        router = router
            .route(&format!("/clusters/{name}"), get(async move || with_slash))
            .nest(&format!("/clusters/{name}/"), of_cluster(watched));
    }
    router
}

fn of_cluster(watched: &Arc<Watched>) -> Router {
    let plain = |make: fn(&Watched, &Query) -> View| {
        get(async move |State(watched): Shared, uri: Uri| {
            html(move || make(&watched, &Query::of(&uri))).await
        })
    };
    let named = |make: fn(&Watched, &Query, &str) -> View| {
        get(async move |State(watched): Shared, Path(name): Path<String>, uri: Uri| {
            html(move || make(&watched, &Query::of(&uri), &name)).await
        })
    };
    Router::new()
        .route("/", plain(page::overview))
        .route("/topics", plain(page::topics))
        .route("/groups", plain(page::groups))
        .route("/events", plain(page::events))
        .route("/topics/{name}", named(page::topic))
        .route("/brokers/{id}", named(page::broker))
        .route("/groups/{id}", named(page::group))
        .route("/groups/", plain(page::group_in_query))
        .nest("/api/v1", api::router())
        .with_state(Arc::clone(watched))
        .merge(common(Arc::new([Arc::clone(watched)])))
}

fn common(all: All) -> Router {
    let asset = |kind: &'static str, text: &'static str| {
        get(async move || ([(header::CONTENT_TYPE, kind)], text))
    };
    Router::new()
        .route("/metrics", scrape(Arc::clone(&all)))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(async move || readiness(&all)))
        .route("/page.css", asset("text/css; charset=utf-8", include_str!("page/page.css")))
        .route("/page.js", asset("text/javascript; charset=utf-8", include_str!("page/page.js")))
}

/// One dead cluster must not take the others' pages out of service.
fn readiness(all: &All) -> (StatusCode, String) {
    let troubles = all.iter().map(|watched| {
        let (facts, name) = (watched.facts(), watched.label().map(|name| format!("{name}: ")));
        Some(format!(
            "{}{}\n",
            name.unwrap_or_default(),
            facts.health.freshness.trouble(facts.now)?
        ))
    });
    match troubles.collect() {
        Some(why) => (StatusCode::SERVICE_UNAVAILABLE, why),
        None => (StatusCode::OK, "ok\n".to_owned()),
    }
}

async fn html(make: impl FnOnce() -> View + Send + 'static) -> Response {
    let render = move || {
        let view = make();
        let status = if view.is_missing { StatusCode::NOT_FOUND } else { StatusCode::OK };
        askama::Template::render(&view).map(|text| (status, Html(text)))
    };
    match tokio::task::spawn_blocking(render).await {
        Ok(Ok(page)) => page.into_response(),
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn scrape(all: All) -> MethodRouter {
    get(async move || streamed(METRICS_TYPE, move |out| metrics::write(out, &all)))
}
