//! Carries object_store's requests with mmbt's own HTTP client, and only to the hosts that the user
//! has named.

use crate::base::Result;
use crate::serve::http_client;
use http_body_util::BodyExt;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse,
    HttpResponseBody, HttpService,
};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, Url};
use std::time::Duration;

const SILENCE: Duration = Duration::from_secs(60);
/// The client cannot tell a slow upload from a stalled one, so a part gets the time of a very slow
/// line.
const ONE_UPLOAD: Duration = Duration::from_secs(30 * 60);
const METADATA_ANSWER: Duration = Duration::from_secs(2);
const MAX_ANSWER_BYTES: usize = 64 << 10;

#[derive(Clone, Debug)]
struct Route {
    to: Url,
    reads: Client,
    writes: Client,
}

#[derive(Clone, Debug)]
pub struct Wire(Vec<Route>);

impl Wire {
    /// It follows redirects, as to a host's mirror: no request holds a secret.
    pub fn to_web(url: &Url) -> Result<Self> {
        let client = http_client(url.as_str())?.read_timeout(SILENCE).build()?;
        Ok(Self(vec![Route {
            to: url.clone(),
            reads: client.clone(),
            writes: client,
        }]))
    }

    pub fn to_bucket(endpoint: &Url, metadata: Option<&Url>) -> Result<Self> {
        let client =
            |url: &Url| http_client(url.as_str()).map(|builder| builder.redirect(Policy::none()));
        let reads = client(endpoint)?.read_timeout(SILENCE);
        let writes = client(endpoint)?.timeout(ONE_UPLOAD);
        let mut routes = vec![Route {
            to: endpoint.clone(),
            reads: reads.build()?,
            writes: writes.build()?,
        }];
        if let Some(url) = metadata {
            // Through a proxy, the answer would be the proxy's own role.
            let direct = client(url)?.no_proxy().timeout(METADATA_ANSWER).build()?;
            routes.push(Route {
                to: url.clone(),
                reads: direct.clone(),
                writes: direct,
            });
        }
        Ok(Self(routes))
    }
}

/// Every request that mmbt makes of a remote can be repeated, so any failure is of a kind that is
/// tried again.
fn transient(error: reqwest::Error) -> HttpError {
    HttpError::new(HttpErrorKind::Request, error.without_url())
}

#[async_trait::async_trait]
impl HttpService for Wire {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (head, body) = request.into_parts();
        let url = Url::parse(&head.uri.to_string())
            .map_err(|error| HttpError::new(HttpErrorKind::Unknown, error))?;
        let route = self
            .0
            .iter()
            .find(|route| route.to.origin() == url.origin())
            .ok_or_else(|| {
                HttpError::new_boxed(
                    HttpErrorKind::Unknown,
                    format!("{} is not the remote", url.authority()).into(),
                )
            })?;

        let is_get = head.method == Method::GET;
        let request = match head.method {
            Method::GET | Method::HEAD => route.reads.request(head.method, url),
            method => route
                .writes
                .request(method, url)
                .body(reqwest::Body::wrap(body)),
        };
        let response = http::Response::from(
            request
                .headers(head.headers)
                .send()
                .await
                .map_err(transient)?,
        );
        if is_get && response.status().is_success() {
            return Ok(response.map(|body| HttpResponseBody::new(body.map_err(transient))));
        }
        // object_store would read any other answer whole, however long it is.
        let (head, mut body) = response.into_parts();
        let mut start = Vec::new();
        while start.len() < MAX_ANSWER_BYTES
            && let Some(frame) = body.frame().await
        {
            start.extend(frame.map_err(transient)?.into_data().unwrap_or_default());
        }
        Ok(HttpResponse::from_parts(head, start.into()))
    }
}

impl HttpConnector for Wire {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}
