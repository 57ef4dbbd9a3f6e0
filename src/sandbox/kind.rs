//! The programs that can confine a sandbox.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    #[default]
    Bubblewrap,
    Docker,
    Podman,
    None,
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[cfg(test)]
mod tests {
    use super::Kind;

    #[test]
    fn names_are_spelled_as_they_are_stored() {
        for value in [Kind::Bubblewrap, Kind::Docker, Kind::Podman, Kind::None] {
            assert_eq!(serde_json::json!(value), value.name());
        }
    }
}
