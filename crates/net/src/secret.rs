//! The one secret that a server or a worker asks its clients for.

use subtle::ConstantTimeEq;
use thalweg_plan::{Result, bail};

use crate::tls::cryptography;

/// It has no `Debug`, so that no message can show it by mistake.
pub struct Secret(String);

impl Secret {
    pub const VARIABLE: &str = "THALWEG_TOKEN";

    pub fn from_environment() -> Result<Option<Secret>> {
        let given =
            std::env::var_os(Secret::VARIABLE).map(|it| Secret::new(it.to_string_lossy().into()));
        given.transpose().map_err(|error| error.within(Secret::VARIABLE))
    }

    pub fn new(text: String) -> Result<Secret> {
        if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!(InvalidInput, "a token must be one word of printable ASCII characters");
        }
        Ok(Secret(text))
    }

    pub fn random() -> Secret {
        Secret(hex::encode(random_bytes::<20>()))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    pub fn is(&self, guess: &[u8]) -> bool {
        self.0.as_bytes().ct_eq(guess).into()
    }
}

/// From the system's source of randomness.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    cryptography().secure_random.fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}
