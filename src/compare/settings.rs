//! The factors in which arms can differ: each one's value for an arm, and the label that follows.

use super::family::Family;
use crate::agent::limits::Limits;
use crate::base::text::count;
use crate::engine::Digest;
use crate::plan::Setup;
use crate::plan::pins::Pins;
use crate::plan::speed::Operating;
use crate::results::comparison::{Factor, Label, Setting, Settings};
use crate::results::operation::{self, Description};
use crate::results::scorecard::Scorecard;
use crate::serve::launch::Engine;
use serde_json::Value as Json;
use std::collections::{BTreeMap, BTreeSet};

pub fn known(settings: impl IntoIterator<Item = (Factor, Option<Setting>)>) -> Settings {
    settings
        .into_iter()
        .filter_map(|(factor, setting)| Some((factor, setting?)))
        .collect()
}

/// The factors in which two sides differ, and those that are unknown for either.
pub fn contrast<'a>(
    factors: &[Factor],
    sides: impl Fn(Factor) -> [Option<&'a Setting>; 2],
) -> (Vec<Factor>, Vec<Factor>) {
    let mut differing = Vec::new();
    let mut unknown = Vec::new();
    for factor in factors {
        match sides(*factor) {
            [Some(first), Some(second)] => {
                if !first.is_like(second) {
                    differing.push(*factor);
                }
            }
            _ => unknown.push(*factor),
        }
    }
    (differing, unknown)
}

/// Of two sides that can be compared at all.
/// With two causes, or an unknown one, a gap belongs to neither.
pub fn label(differing: &[Factor], unknown: &[Factor]) -> Label {
    if differing.len() <= 1 && unknown.is_empty() {
        Label::Controlled
    } else {
        Label::Operational
    }
}

fn with_digest(words: &str, digest: Digest) -> Setting {
    Setting::new(format!("{words} ({})", digest.short()), digest)
}

/// "seed 42, temperature 0.2".
fn fields(value: &impl serde::Serialize) -> String {
    let Ok(Json::Object(fields)) = serde_json::to_value(value) else {
        return String::new();
    };
    let field = |(name, value): (&String, &Json)| {
        format!(
            "{name} {}",
            value.as_str().map_or(value.to_string(), str::to_owned)
        )
    };
    fields.iter().map(field).collect::<Vec<_>>().join(", ")
}

pub fn named_weights(name: Option<&str>) -> Settings {
    known([(Factor::Weights, name.map(Setting::of))])
}

/// The weights, the runtime and the sandbox.
pub fn of_pins(pins: &Pins) -> [Setting; 3] {
    let (sandboxes, digest) = pins.sandboxes();
    let basic = pins.with_basic_facts();
    [
        Setting {
            coarse_digest: Some(basic.model_digest()),
            ..with_digest(&pins.model.label(), pins.model_digest())
        },
        Setting {
            coarse_digest: Some(basic.runtime_digest()),
            ..Setting::new(pins.runtime.label(), pins.runtime_digest())
        },
        with_digest(&sandboxes, digest),
    ]
}

fn of_context(context: Option<u64>) -> Setting {
    match context {
        Some(tokens) => Setting::of(format!("{tokens} tokens")),
        None => Setting::of("the server's own"),
    }
}

/// All that a model can feel, apart from its tasks.
pub fn of_setup([weights, runtime, sandbox]: [Setting; 3], setup: &Setup) -> Settings {
    let words: Vec<_> = [runtime.shown]
        .into_iter()
        .chain(setup.args.clone())
        .collect();
    let engine = Setting {
        coarse_digest: runtime
            .coarse_digest
            .map(|coarse| setup.engine_digest(coarse)),
        ..with_digest(&words.join(" "), setup.engine_digest(runtime.digest))
    };
    Settings::from([
        (Factor::Weights, weights),
        (Factor::Engine, engine),
        (Factor::Context, of_context(setup.context)),
        (Factor::Sampling, Setting::of(fields(&setup.sampling))),
        (Factor::Sandbox, sandbox),
    ])
}

/// Before a deployment, only the count of its GPUs is known.
pub fn of_operating(operating: &Operating) -> Settings {
    let gpus: BTreeSet<_> = operating.replicas.iter().flatten().collect();
    let gpus = match &operating.job_gpus {
        Some(asked) => format!("gpu:{asked} for each job"),
        None if gpus.is_empty() => "those of the machine".to_owned(),
        None => count(gpus.len(), "GPU"),
    };
    let shape = operation::shape(&Operating {
        power_limit_w: None,
        ..operating.clone()
    });
    Settings::from([
        (Factor::Gpus, Setting::of(gpus)),
        (
            Factor::Power,
            Setting::of(
                operating
                    .power_limit_w
                    .map_or("no power limit set".to_owned(), |watts| {
                        format!("{watts} W")
                    }),
            ),
        ),
        (Factor::Concurrency, Setting::of(shape)),
    ])
}

fn hardware(deployment: &Description, engine: Engine) -> String {
    let mut cards = BTreeMap::<_, usize>::new();
    for gpu in &deployment.gpus {
        let name = gpu.name.as_deref().unwrap_or("an unnamed GPU");
        *cards.entry(name).or_default() += 1;
    }
    let each = if deployment.job.is_some() {
        " for each job"
    } else {
        ""
    };
    if !cards.is_empty() {
        let kinds: Vec<_> = cards
            .iter()
            .map(|(name, cards)| format!("{cards} x {name}"))
            .collect();
        return kinds.join(", ") + each;
    }

    // NVML shows no other maker's.
    if deployment.operating.job_gpus.is_some() {
        return of_operating(&deployment.operating)[&Factor::Gpus]
            .shown
            .clone();
    }
    if engine == Engine::Endpoint {
        return "the endpoint's hardware".to_owned();
    }
    let cpu = deployment.cpu.as_deref().unwrap_or("an unknown CPU");
    format!("no GPU, {} of {cpu}", count(deployment.cores, "core"))
}

pub fn of_deployment(deployment: &Description, engine: Engine) -> Settings {
    let limits: BTreeSet<_> = deployment
        .gpus
        .iter()
        .filter_map(|gpu| Some(format!("{} W", gpu.power_limit_w?)))
        .collect();
    let mut settings = of_operating(&deployment.operating);
    settings.insert(Factor::Gpus, Setting::of(hardware(deployment, engine)));
    if deployment.operating.power_limit_w.is_none() && !limits.is_empty() {
        settings.insert(
            Factor::Power,
            Setting::of(Vec::from_iter(limits).join(", ")),
        );
    }
    settings
}

/// Of an arm whose cells ran on several deployments.
pub fn of_several(deployments: impl Iterator<Item = Settings>) -> Settings {
    let mut values = BTreeMap::<_, BTreeSet<_>>::new();
    for (factor, setting) in deployments.flatten() {
        values.entry(factor).or_default().insert(setting.shown);
    }
    values
        .into_iter()
        .map(|(factor, values)| {
            (
                factor,
                Setting::of(Vec::from_iter(values).join(", and also ")),
            )
        })
        .collect()
}

pub fn of_scorecard(card: &Scorecard) -> Settings {
    let Some((pins, setup)) = card.pins.as_ref().zip(card.setup.as_ref()) else {
        return Settings::new();
    };
    let mut settings = of_setup(of_pins(pins), setup);
    // Ollama's and LM Studio's own context is in no pin.
    if setup.engine == Engine::Endpoint
        && pins.runtime.context().is_none()
        && let Some(context) = &card.context
    {
        let in_force = Setting {
            coarse_digest: Some(of_context(setup.context).digest),
            ..of_context(Some(context.tokens))
        };
        settings.insert(Factor::Context, in_force);
    }

    let used = card
        .operation
        .deployments
        .iter()
        .filter(|deployment| deployment.cells > 0);
    let served: usize = used.clone().map(|deployment| deployment.cells).sum();
    if served == card.cells.len() {
        settings.extend(of_several(
            used.map(|deployment| of_deployment(deployment, setup.engine)),
        ));
    }
    settings
}

pub fn of_item_limits(limits: &Limits) -> Setting {
    with_digest(&fields(limits), Digest::of_json(limits))
}

pub fn of_limits(families: &[&Family]) -> Option<Setting> {
    let limits = families
        .iter()
        .map(|family| family.limits.as_ref())
        .collect::<Option<Vec<_>>>()?;
    let common = limits
        .first()
        .filter(|first| limits.iter().all(|other| other == *first));
    Some(with_digest(
        &common.map_or("each task's own".to_owned(), fields),
        Digest::of_json(&limits),
    ))
}
