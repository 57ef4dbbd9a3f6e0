//! Which sandbox to use (`bubblewrap`, `none`, `{docker: IMAGE}` or `{podman: IMAGE}`), and with
//! which bounds.

use super::container::Container;
use super::kind::Kind;
use schemars::JsonSchema;
use serde::de::{self, Deserializer, IntoDeserializer};
use serde::{Deserialize, Serialize};

/// The bounds that mmbt itself holds, as far as a pipeline sets them. A default is in no pin and no
/// key.
#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bounds {
    pub memory_mb: Option<u32>,
    pub processes: Option<u32>,
    pub disk_mb: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub kind: Kind,
    /// For Docker and Podman.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<Container>,
    /// A task's own container, in place of `container`. No pin has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<super::environment::Spec>,
    #[serde(default, skip_serializing_if = "crate::base::is_default")]
    pub bounds: Bounds,
}

/// A `Spec` as a pipeline or a flag gives it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Typed(pub Spec);

// Without an image, it sets bubblewrap's bounds.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct TypedMap {
    /// An image, run with Docker.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "image")]
    docker: Option<String>,
    /// An image, run with Podman.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "image")]
    podman: Option<String>,
    /// The memory of each sandbox. Default 8192 under bubblewrap, and 4096 in a container.
    #[serde(skip_serializing_if = "Option::is_none")]
    memory_mb: Option<u32>,
    /// The most processes and threads that it may have. Default 2048 under bubblewrap, and 1024 in
    /// a container.
    #[serde(skip_serializing_if = "Option::is_none")]
    processes: Option<u32>,
    /// The most that it may add to its workspace and `/tmp`. Default 8192.
    #[serde(skip_serializing_if = "Option::is_none")]
    disk_mb: Option<u32>,
}

/// An image that was left blank must not turn a container into bubblewrap.
fn image<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<String>, D::Error> {
    Ok(Some(
        Option::<String>::deserialize(reader)?.unwrap_or_default(),
    ))
}

impl std::fmt::Display for Spec {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.kind.name())?;
        if let Some(Container {
            image,
            memory_mb,
            processes,
        }) = &self.container
        {
            write!(f, " {image}, {memory_mb} MB, {processes} processes")?;
        }

        let Bounds {
            memory_mb,
            processes,
            disk_mb,
        } = self.bounds;
        for (bound, unit) in [
            (memory_mb, "MB"),
            (processes, "processes"),
            (disk_mb, "MB of disk"),
        ] {
            if let Some(bound) = bound {
                write!(f, ", {bound} {unit}")?;
            }
        }
        Ok(())
    }
}

impl TypedMap {
    fn spec(self) -> Result<Typed, &'static str> {
        let Self {
            docker,
            podman,
            memory_mb,
            processes,
            disk_mb,
        } = self;
        if memory_mb.is_some_and(|bound| bound < 16) || processes.is_some_and(|bound| bound < 8) {
            return Err("a shell needs a `memory_mb` of 16 and 8 `processes`, at least");
        }
        if disk_mb == Some(0) {
            return Err("`disk_mb` must be 1 or more");
        }

        let (kind, image) = match (docker, podman) {
            (Some(image), None) => (Kind::Docker, image),
            (None, Some(image)) => (Kind::Podman, image),
            (None, None) => {
                return Ok(Typed(Spec {
                    bounds: Bounds {
                        memory_mb,
                        processes,
                        disk_mb,
                    },
                    ..Spec::default()
                }));
            }
            _ => {
                return Err("a container needs exactly one of `docker: IMAGE` and `podman: IMAGE`");
            }
        };
        if image.is_empty() || image.starts_with('-') || image.contains(char::is_whitespace) {
            return Err("this is not an image's name");
        }

        // These defaults are in users' pins, so changing one would make their models run again.
        let container = Container {
            image,
            memory_mb: memory_mb.unwrap_or(4096),
            processes: processes.unwrap_or(1024),
        };
        let bounds = Bounds {
            disk_mb,
            ..Bounds::default()
        };
        Ok(Typed(Spec {
            kind,
            container: Some(container),
            environment: None,
            bounds,
        }))
    }
}

impl std::str::FromStr for Typed {
    type Err = String;

    /// `bubblewrap`, `none`, `docker:IMAGE` or `podman:IMAGE`.
    fn from_str(typed: &str) -> Result<Self, String> {
        let mut map = TypedMap::default();
        match typed.split_once(':') {
            Some(("docker", image)) => map.docker = Some(image.to_owned()),
            Some(("podman", image)) => map.podman = Some(image.to_owned()),
            _ => {
                return de::Visitor::visit_str::<de::value::Error>(TypedVisitor, typed)
                    .map_err(|_| "use bubblewrap, none, docker:IMAGE or podman:IMAGE".to_owned());
            }
        }
        Ok(map.spec()?)
    }
}

struct TypedVisitor;

impl<'de> de::Visitor<'de> for TypedVisitor {
    type Value = Typed;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("bubblewrap, none, {docker: IMAGE} or {podman: IMAGE}")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Typed, E> {
        match Kind::deserialize(name.into_deserializer())? {
            Kind::Docker | Kind::Podman => Err(E::custom(format!(
                "it needs an image: write {{{name}: IMAGE}}"
            ))),
            kind => Ok(Typed(Spec {
                kind,
                ..Spec::default()
            })),
        }
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Typed, A::Error> {
        TypedMap::deserialize(de::value::MapAccessDeserializer::new(map))?
            .spec()
            .map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Typed {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        reader.deserialize_any(TypedVisitor)
    }
}

impl JsonSchema for Typed {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Sandbox".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let mut container = TypedMap::json_schema(generator);
        container.insert(
            "not".to_owned(),
            serde_json::json!({"required": ["docker", "podman"]}),
        );
        schemars::json_schema!({"anyOf": [{"enum": [Kind::Bubblewrap, Kind::None]}, container]})
    }
}

impl Serialize for Typed {
    fn serialize<S: serde::Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        let Spec {
            kind,
            container,
            bounds,
            ..
        } = &self.0;
        if container.is_none() && *bounds == Bounds::default() {
            return kind.serialize(writer);
        }

        let Bounds {
            memory_mb,
            processes,
            disk_mb,
        } = *bounds;
        let mut typed = TypedMap {
            docker: None,
            podman: None,
            memory_mb,
            processes,
            disk_mb,
        };
        if let Some(container) = container {
            let image = if *kind == Kind::Docker {
                &mut typed.docker
            } else {
                &mut typed.podman
            };
            *image = Some(container.image.clone());
            typed.memory_mb = Some(container.memory_mb);
            typed.processes = Some(container.processes);
        }
        typed.serialize(writer)
    }
}
