//! Gives every upload to a bucket its `Content-MD5`, without which Object Lock refuses it.
//!
//! object_store can only send `x-amz-checksum-*` headers, which some other S3 servers refuse.

use super::wire::Wire;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, HeaderValue};
use http_body_util::BodyExt;
use md5::{Digest, Md5};
use object_store::ClientOptions;
use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};

#[derive(Clone, Debug)]
pub struct WithChecksums {
    pub wire: Wire,
    pub credentials: AwsCredentialProvider,
    pub region: String,
}

fn unsendable(error: impl std::error::Error + Send + Sync + 'static) -> HttpError {
    HttpError::new(HttpErrorKind::Unknown, error)
}

async fn content_md5(request: &HttpRequest) -> Result<HeaderValue, HttpError> {
    let mut body = request.body().clone();
    let mut hasher = Md5::new();
    while let Some(frame) = body.frame().await {
        hasher.update(frame?.into_data().unwrap_or_default());
    }
    HeaderValue::try_from(BASE64_STANDARD.encode(hasher.finalize())).map_err(unsendable)
}

impl WithChecksums {
    /// A signature covers the headers, so a new header needs a new one.
    async fn sign_again(&self, request: &mut HttpRequest) -> Result<(), HttpError> {
        let credential = self.credentials.get_credential().await;
        let credential = credential.map_err(unsendable)?;
        let body_digest = request.headers().get("x-amz-content-sha256");
        let body_digest = body_digest.and_then(|digest| hex::decode(digest).ok());

        request.headers_mut().remove(AUTHORIZATION);
        AwsAuthorizer::new(&credential, "s3", &self.region)
            .try_authorize(request, body_digest.as_deref())
            .map_err(unsendable)
    }
}

#[async_trait::async_trait]
impl HttpService for WithChecksums {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        if request.method() == http::Method::PUT {
            let checksum = content_md5(&request).await?;
            request.headers_mut().insert("content-md5", checksum);
            self.sign_again(&mut request).await?;
        }
        self.wire.call(request).await
    }
}

impl HttpConnector for WithChecksums {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}
