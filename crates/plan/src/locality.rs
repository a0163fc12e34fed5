//! Where readers, workers and files are, and how far apart.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, error};

/// A place, as tiers from the widest to the narrowest: `region=eu,zone=a`. The default has no
/// tier, and stands for a place that nobody has named.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Locality(Arc<[(String, String)]>);

impl Locality {
    /// TUNING: a round trip between regions takes about this many times one between zones.
    const TIER_RATIO: f64 = 30.0;

    pub fn is_unknown(&self) -> bool {
        self.0.is_empty()
    }

    /// How far it is from here to `other`: 0 if that has all our tiers, and 1 if our widest tier
    /// differs. Each narrower tier counts for much less, and one that `other` lacks for half.
    /// Seen from an unknown place, all places are at 0.
    pub fn distance_to(&self, other: &Locality) -> f64 {
        let (mut distance, mut weight) = (0.0, 1.0);
        for (key, value) in self.0.iter() {
            match other.0.iter().find(|(other, _)| other == key) {
                Some((_, other)) if other == value => {}
                Some(_) => return distance + weight,
                None => distance += weight / 2.0,
            }
            weight /= Self::TIER_RATIO;
        }
        distance
    }
}

/// Case and spaces do not count. Empty text is the unknown place.
impl FromStr for Locality {
    type Err = Error;

    fn from_str(text: &str) -> Result<Locality> {
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "_-.".contains(it))
        };
        let mut tiers: Vec<(String, String)> = Vec::new();
        for tier in text.trim().to_lowercase().split_terminator(',') {
            let (key, value) = tier.split_once('=').unwrap_or_default();
            let (key, value) = (key.trim(), value.trim());
            if !is_word(key) || !is_word(value) {
                let error = error!(InvalidInput, "'{tier}' is not a tier of a locality");
                return Err(error.with_hint("a locality looks like 'region=eu,zone=a'"));
            }
            if tiers.iter().any(|(known, _)| known == key) {
                return Err(error!(InvalidInput, "the locality has the tier \"{key}\" twice"));
            }
            tiers.push((key.into(), value.into()));
        }
        Ok(Locality(tiers.into()))
    }
}

impl fmt::Display for Locality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, (key, value)) in self.0.iter().enumerate() {
            write!(f, "{}{key}={value}", if at == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}

impl From<Locality> for String {
    fn from(locality: Locality) -> String {
        locality.to_string()
    }
}

impl TryFrom<String> for Locality {
    type Error = Error;

    fn try_from(text: String) -> Result<Locality> {
        text.parse()
    }
}

/// What a user says of where the files of a table, a partition or an index are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub locality: Locality,
    /// The folder or URL for new files, if not the usual one.
    pub location: Option<String>,
}

/// What a scan would read of the files that a table has in one locality. The counts are estimates.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Portion {
    pub locality: Locality,
    pub files: usize,
    pub rows: f64,
}

#[cfg(test)]
mod tests {
    use super::Locality;

    fn at(text: &str) -> Locality {
        text.parse().unwrap()
    }

    #[test]
    fn a_locality_has_one_spelling() {
        assert_eq!(at(" Region = EU-west.1, zone=a ").to_string(), "region=eu-west.1,zone=a");
        assert!(at(" ").is_unknown());
        for bad in ["eu", "region=", "=eu", "region=eu,,zone=a", "a=1,a=2", "a=b=c", "a=b c"] {
            assert!(bad.parse::<Locality>().is_err(), "{bad}");
        }
    }

    #[test]
    fn wider_tiers_count_for_more_and_an_unknown_place_is_in_between() {
        let places = ["region=eu,zone=a", "region=eu", "region=eu,zone=b", "", "region=us,zone=a"];
        let distances = places.map(|place| at(places[0]).distance_to(&at(place)));
        assert!(distances.is_sorted_by(|near, far| near < far), "{distances:?}");
        assert_eq!([distances[0], distances[4]], [0.0, 1.0]);
        assert_eq!(at("").distance_to(&at("region=us")), 0.0);
    }
}
