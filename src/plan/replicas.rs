//! `serve.replicas`: a count, or a list with each one's GPUs.

use schemars::JsonSchema;
use serde::de::{self, Deserializer};
use serde::{Deserialize, Serialize};

pub const MAX: u64 = 256;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Replica {
    /// Numbers as nvidia-smi gives them, or UUIDs.
    pub gpus: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct Replicas(pub Vec<Replica>);

struct Reader;

impl<'de> de::Visitor<'de> for Reader {
    type Value = Replicas;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "a number from 1 to {MAX}, or a list such as [{{gpus: [0]}}, {{gpus: [1]}}]"
        )
    }

    fn visit_u64<E: de::Error>(self, count: u64) -> Result<Replicas, E> {
        match count {
            ..=MAX => Ok(Replicas(vec![Replica::default(); count as usize])),
            _ => Err(E::custom(format!("{count} is over the limit of {MAX}"))),
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Replicas, E> {
        match text.parse() {
            Ok(count) => self.visit_u64(count),
            Err(_) => Err(E::invalid_type(de::Unexpected::Str(text), &Reader)),
        }
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Replicas, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(list)).map(Replicas)
    }
}

impl<'de> Deserialize<'de> for Replicas {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        reader.deserialize_any(Reader)
    }
}

impl JsonSchema for Replicas {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Replicas".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let list = generator.subschema_for::<Vec<Replica>>();
        schemars::json_schema!({"anyOf": [{"type": "integer", "minimum": 1, "maximum": MAX}, list]})
    }
}
