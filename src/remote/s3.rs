//! An S3 client from the usual variables.
//!
//! Given no keys, object_store asks the instance's metadata service by itself. So it is given keys,
//! unless the user has asked for just that.

use super::checksum::WithChecksums;
use super::location::web_url;
use super::wire::Wire;
use crate::base::{Error, Result, secrets};
use object_store::aws::AmazonS3Builder;
use reqwest::Url;

const KEY_ID: &str = "AWS_ACCESS_KEY_ID";
const SECRET_KEY: &str = "AWS_SECRET_ACCESS_KEY";
const METADATA_SERVICE: &str = "http://169.254.169.254";

/// The first of these variables that is set, with its name.
fn first_of<'a>(names: &[&'a str]) -> Option<(&'a str, String)> {
    for name in names {
        if let Ok(value) = std::env::var(name)
            && !value.trim().is_empty()
        {
            return Some((*name, value.trim().to_owned()));
        }
    }
    None
}

fn url_in(names: &[&str], default: &str) -> Result<Url> {
    let (name, typed) = first_of(names).unwrap_or((names[0], default.to_owned()));
    web_url(&typed).map_err(|fault| Error::bad_input(format!("{name}: {fault}")))
}

/// object_store panics on a value that cannot be a header's.
fn secret(name: &str) -> Result<Option<String>> {
    match secrets::from_env(name) {
        Some(value) if !value.bytes().all(|byte| (b' '..=b'~').contains(&byte)) => {
            Err(Error::bad_input(format!(
                "{name} holds a line end, or a character outside ASCII"
            )))
        }
        value => Ok(value),
    }
}

pub fn from_environment(bucket: &str, instance_role: bool) -> Result<AmazonS3Builder> {
    let (name, region) =
        first_of(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or(("", "us-east-1".to_owned()));
    if !region
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    {
        return Err(Error::bad_input(format!("{name}: `{region}` is no region"))
            .hint("write one such as eu-west-1"));
    }
    let endpoint = url_in(
        &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"],
        &format!("https://s3.{region}.amazonaws.com"),
    )?;
    let metadata = url_in(&["AWS_EC2_METADATA_SERVICE_ENDPOINT"], METADATA_SERVICE)?;
    let role_service = if instance_role { Some(&metadata) } else { None };
    let wire = Wire::to_bucket(&endpoint, role_service)?;

    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(bucket)
        .with_region(&region)
        .with_endpoint(endpoint.as_str())
        .with_metadata_endpoint(metadata.as_str().trim_end_matches('/'))
        .with_http_connector(wire.clone());
    if !instance_role {
        builder = with_keys(builder, bucket)?;
    } else if let Some((name, value)) = first_of(&["AWS_EC2_METADATA_DISABLED"])
        && value.eq_ignore_ascii_case("true")
    {
        let message = format!("{name} forbids what --instance-role asks for");
        return Err(Error::bad_input(message));
    }
    with_checksums(builder, wire, region)
}

/// Only a client that is built gives out its source of credentials.
fn with_checksums(builder: AmazonS3Builder, wire: Wire, region: String) -> Result<AmazonS3Builder> {
    let client = builder.clone().build().map_err(Error::bad_input)?;
    let credentials = client.credentials();
    let connector = WithChecksums {
        wire,
        credentials: credentials.clone(),
        region,
    };
    Ok(builder
        .with_credentials(credentials.clone())
        .with_http_connector(connector))
}

fn with_keys(builder: AmazonS3Builder, bucket: &str) -> Result<AmazonS3Builder> {
    match (secret(KEY_ID)?, secret(SECRET_KEY)?) {
        (Some(id), Some(key)) => {
            let mut builder = builder.with_access_key_id(id).with_secret_access_key(key);
            if let Some(token) = secret("AWS_SESSION_TOKEN")? {
                builder = builder.with_token(token);
            }
            Ok(builder)
        }
        (None, None) => {
            let error = Error::bad_input(format!("there are no credentials for s3://{bucket}"));
            Err(error.hint(format!(
                "set {KEY_ID} and {SECRET_KEY}, or add --instance-role on a cloud machine that \
                 has a role; a public bucket is pulled by its https:// URL"
            )))
        }
        (id, _) => {
            let unset = if id.is_some() { SECRET_KEY } else { KEY_ID };
            Err(Error::bad_input(format!("{unset} is not set"))
                .hint(format!("credentials are both of {KEY_ID} and {SECRET_KEY}")))
        }
    }
}
