//! Amazon MSK's logins with IAM: its own mechanism, and OAUTHBEARER with a signed URL as the token.

mod credentials;
mod signature;
mod transport;

use std::time::SystemTime;

use futures_util::future::BoxFuture;
use secrecy::SecretString;

use super::login::Login;
use super::mechanism::{MSK_TOKEN_HANDLER, Mechanism, OneMessage, Opening, Step};
use super::oauth::bearer_opening;
use crate::config::Result;
use credentials::CredentialCache;
use signature::Signer;

#[derive(Clone, Copy)]
pub(super) enum Form {
    /// AWS_MSK_IAM.
    Payload,
    /// OAUTHBEARER.
    Token,
}

pub(super) struct Msk {
    form: Form,
    region: Option<String>,
    cache: CredentialCache,
}

impl Msk {
    pub fn new(login: &Login<'_>, form: Form) -> Result<Self> {
        let handlers: &[&str] = match form {
            Form::Payload => &["IAMClientCallbackHandler"],
            Form::Token => &[MSK_TOKEN_HANDLER, "OAuthBearerSaslClientCallbackHandler"],
        };
        login.handler(handlers, "Remove it. Credentials come from the usual AWS settings.")?;
        let region = login.config.flags.aws_region.clone();
        Ok(Self { form, region, cache: CredentialCache::new(login)? })
    }
}

impl Mechanism for Msk {
    fn prepare(&self, _: std::time::Duration) -> BoxFuture<'_, Step<()>> {
        Box::pin(async { self.cache.credentials().await.map(drop) })
    }

    fn begin<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Step<Opening<'a>>> {
        Box::pin(async move {
            let region = match self.region.as_deref().or(region_of(host)) {
                Some(region) => region,
                None => self.cache.usual_region().await.ok_or(
                    "the broker's name holds no AWS region. Set AWS_REGION to the cluster's",
                )?,
            };
            let credentials = self.cache.credentials().await?;
            let secret = credentials.session_token().map(SecretString::from);
            let signer = Signer { credentials, region, time: SystemTime::now() };
            Ok(match self.form {
                Form::Payload => {
                    (signer.payload(host)?.into_bytes(), Box::new(OneMessage { secret }) as _)
                }
                Form::Token => bearer_opening(signer.token()?.into(), ""),
            })
        })
    }

    fn refused(&self) -> &'static str {
        self.cache.mark_refused();
        "Check that the AWS identity may kafka-cluster:Connect to this cluster, the region, and this machine's clock"
    }
}

/// By its place in the name and not from a list, so that a new region needs no new release.
fn region_of(host: &str) -> Option<&str> {
    let mut labels = host.rsplit('.');
    labels.find(|label| *label == "amazonaws")?;
    let (region, service) = labels.next().zip(labels.next())?;
    service.starts_with("kafka").then_some(region)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_region_is_read_from_msk_s_names_alone() {
        for (host, region) in [
            ("b-1.demo.abc123.c2.kafka.eu-west-1.amazonaws.com", Some("eu-west-1")),
            ("b-1.us-east-1.abc123.c2.kafka.us-gov-west-1.amazonaws.com.", Some("us-gov-west-1")),
            ("boot-abc123.c1.kafka-serverless.us-east-2.amazonaws.com", Some("us-east-2")),
            ("b-2.demo.abc123.c2.kafka.cn-north-1.amazonaws.com.cn", Some("cn-north-1")),
            ("ec2-192-0-2-1.compute-1.amazonaws.com", None),
            ("kafka.example.com", None),
        ] {
            assert_eq!(region_of(host), region, "{host}");
        }
    }
}
