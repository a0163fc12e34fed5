//! The one secret, which is both Postgres's password and HTTP's token.

use subtle::ConstantTimeEq;
use thalweg::Result;
use thalweg::plan::bail;

/// It has no `Debug`, so that no message can show it by mistake.
pub struct Secret(String);

impl Secret {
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

    pub(crate) fn is(&self, guess: &[u8]) -> bool {
        self.0.as_bytes().ct_eq(guess).into()
    }
}

#[expect(deprecated, reason = "the other provider needs a C build with cmake")]
pub(crate) fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// From the system's source of randomness.
pub(crate) fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    cryptography().secure_random.fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}
