//! GSSAPI (RFC 4752), through the system's Kerberos library, which holds and renews the tickets.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use libgssapi::context::{ClientCtx, CtxFlags, SecurityContext};
use libgssapi::credential::{Cred, CredUsage};
use libgssapi::error::Error;
use libgssapi::name::Name;
use libgssapi::oid::{GSS_MECH_KRB5, GSS_NT_HOSTBASED_SERVICE, GSS_NT_KRB5_PRINCIPAL, OidSet};
use tokio::sync::{Mutex, oneshot};

use super::login::Login;
use super::mechanism::{Exchange, Mechanism, Opening, Step};
use crate::config::{Extras, Result, read_file};

const SERVICE_KEY: &str = "sasl.kerberos.service.name";
const DEADLINE: Duration = Duration::from_secs(30);
/// The bit for a session that Kerberos neither signs nor encrypts, the only kind that Kafka has.
const NO_SECURITY_LAYER: u8 = 1;

pub(super) struct Kerberos {
    service: String,
    user: User,
    environment: Vec<(&'static str, String)>,
    /// One call at a time, so that many connections share one ticket and one wait for the KDC.
    turn: Arc<Mutex<()>>,
}

#[derive(Clone)]
struct User {
    principal: Option<String>,
    has_keytab: bool,
}

impl Kerberos {
    pub fn new(login: &Login<'_>, extras: &Extras) -> Result<Self> {
        let cure = "Remove it, and name a keytab or a ticket cache in the JAAS settings.";
        login.handler(&["KerberosClientCallbackHandler"], cure)?;
        let keytab = keytab(login)?;
        let principal = login.option("principal").map(str::to_owned);
        let user = User { principal, has_keytab: keytab.is_some() };
        let mut environment = match keytab {
            // Tickets stay in this process, so the user's own cache is left as it is.
            Some(path) => vec![
                ("KRB5_CLIENT_KTNAME", format!("FILE:{path}")),
                ("KRB5CCNAME", "MEMORY:kafkeel".to_owned()),
            ],
            None => {
                Vec::from_iter(login.option("ticketCache").map(|name| ("KRB5CCNAME", name.into())))
            }
        };
        let krb5_file = login.config.flags.krb5_file.as_ref().or(extras.krb5_file.as_ref());
        environment.extend(krb5_file.map(|path| ("KRB5_CONFIG", path.display().to_string())));
        Ok(Self { service: service(login)?, user, environment, turn: Arc::default() })
    }

    /// On a thread of its own: the runtime would not end while one of its own waits for a KDC.
    async fn blocking<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> Step<T> + Send + 'static,
    ) -> Step<T> {
        let turn = Arc::clone(&self.turn).lock_owned().await;
        let (sender, outcome) = oneshot::channel();
        let work = move || {
            let _turn = turn;
            let _ = sender.send(call());
        };
        std::thread::Builder::new().spawn(work).map_err(|error| error.to_string())?;
        outcome.await.map_err(|_| "the Kerberos library failed")?
    }
}

fn service(login: &Login<'_>) -> Result<String> {
    let config = login.config;
    match (config.text(SERVICE_KEY)?, login.option("serviceName")) {
        (Some(key), Some(option)) if key != option => {
            Err(config.bad(SERVICE_KEY, "differs from the JAAS serviceName", "Remove one of them."))
        }
        (key, option) => key.or(option.map(str::to_owned)).ok_or_else(|| {
            let cure = "Set it to the first part of the brokers' principal, which is often kafka.";
            config.bad(SERVICE_KEY, "is not set", cure)
        }),
    }
}

/// `None` means the ticket cache.
fn keytab<'a>(login: &'a Login<'_>) -> Result<Option<&'a str>> {
    let is_on = |name| login.option(name).is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
    let path = login.option("keyTab").filter(|_| is_on("useKeyTab"));
    let path = path.map(|path| path.trim_start_matches("FILE:").trim_start_matches("file:"));
    match path.map(read_file) {
        Some(Ok(_)) => Ok(path),
        _ if is_on("useTicketCache") => Ok(None),
        Some(Err(why)) => {
            Err(login.error(&format!("names a keyTab that {why}"), "Correct that option."))
        }
        None => Err(login.error(
            "names neither a keytab nor the ticket cache",
            r#"Give Krb5LoginModule useTicketCache=true, or useKeyTab=true keyTab="…" principal="…"."#,
        )),
    }
}

impl User {
    /// Reads the cache anew. With a keytab, the library replaces a ticket that is past half its life.
    fn ticket(&self) -> Step<Cred> {
        let acquire = || {
            let name = |text: &String| Name::new(text.as_bytes(), Some(GSS_NT_KRB5_PRINCIPAL));
            let name = self.principal.as_ref().map(name).transpose()?;
            let mechanisms = OidSet::singleton(GSS_MECH_KRB5)?;
            let ticket =
                Cred::acquire(name.as_ref(), None, CredUsage::Initiate, Some(&mechanisms))?;
            Ok((ticket.lifetime()?, ticket))
        };
        let why = match acquire() {
            Ok((life, ticket)) if !life.is_zero() => return Ok(ticket),
            Ok(_) => "it has expired".to_owned(),
            Err(error) => reason(error),
        };
        let cure = match self.has_keytab {
            true => "Check keyTab, principal and krb5.conf",
            false => "Run kinit, or check ticketCache and principal",
        };
        Err(format!("no Kerberos ticket: {why}. {cure}"))
    }
}

/// Without the library's generic first half. Only the thread that failed has the details.
fn reason(error: Error) -> String {
    let text = error.to_string();
    let details = text.split_once(" (").and_then(|(_, details)| details.strip_suffix(')'));
    details.filter(|_| error.minor != 0).unwrap_or(&text).to_owned()
}

impl Mechanism for Kerberos {
    fn environment(&self) -> &[(&'static str, String)] {
        &self.environment
    }

    fn prepare(&self, _: Duration) -> BoxFuture<'_, Step<()>> {
        let user = self.user.clone();
        Box::pin(async move {
            let ticket = self.blocking(move || user.ticket().map(drop));
            let late = "no Kerberos ticket: the KDC did not answer within 30s. Check krb5.conf";
            tokio::time::timeout(DEADLINE, ticket).await.map_err(|_| late)?
        })
    }

    fn begin<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Step<Opening<'a>>> {
        let (user, service, host) = (self.user.clone(), self.service.clone(), host.to_owned());
        let begin = move || {
            Handshake::begin(user.ticket()?, &format!("{service}@{host}")).map_err(|error| {
                format!(
                    "no Kerberos ticket for {service}/{host}: {}. Check {SERVICE_KEY}, and name the broker as its principal does",
                    reason(error)
                )
            })
        };
        Box::pin(async move {
            let (message, handshake) = self.blocking(begin).await?;
            Ok((message, Box::new(handshake) as _))
        })
    }

    fn refused(&self) -> &'static str {
        "Check sasl.kerberos.service.name, this machine's clock, and the broker's sasl.kerberos.principal.to.local.rules"
    }
}

struct Handshake {
    context: ClientCtx,
    has_chosen_layer: bool,
}

impl Handshake {
    /// The only step that asks the KDC.
    fn begin(ticket: Cred, target: &str) -> std::result::Result<(Vec<u8>, Self), Error> {
        let target = Name::new(target.as_bytes(), Some(GSS_NT_HOSTBASED_SERVICE))?;
        let flags = CtxFlags::GSS_C_MUTUAL_FLAG | CtxFlags::GSS_C_INTEG_FLAG;
        let context = ClientCtx::new(Some(ticket), target, flags, Some(GSS_MECH_KRB5));
        let mut handshake = Self { context, has_chosen_layer: false };
        Ok((handshake.step(None)?, handshake))
    }

    fn step(&mut self, token: Option<&[u8]>) -> std::result::Result<Vec<u8>, Error> {
        Ok(self.context.step(token, None)?.map(|next| next.to_vec()).unwrap_or_default())
    }
}

impl Exchange for Handshake {
    fn answer(&mut self, challenge: &[u8]) -> Step<Option<Vec<u8>>> {
        let unproven = |error| format!("the broker does not prove who it is: {}", reason(error));
        if !self.context.is_complete() {
            return self.step(Some(challenge)).map(Some).map_err(unproven);
        }
        if self.has_chosen_layer {
            return Ok(None);
        }
        let offer = self.context.unwrap(challenge).map_err(unproven)?;
        if offer.first().is_none_or(|layers| layers & NO_SECURITY_LAYER == 0) {
            return Err(
                "the broker wants Kerberos to protect the session, which Kafka never does".into()
            );
        }
        self.has_chosen_layer = true;
        let choice = self.context.wrap(false, &[NO_SECURITY_LAYER, 0, 0, 0]).map_err(reason)?;
        Ok(Some(choice.to_vec()))
    }
}
