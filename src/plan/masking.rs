//! A plan as it is published: its settings name no home folder, host or private address.
//!
//! Keys are made from the settings as they were typed. So wherever masking changes one, `as_typed`
//! keeps the digest that the keys need, and two plans are compared by those digests.

use super::pins::{ModelPin, Pins};
use super::speed::Operating;
use super::{Design, Setup, Task};
use crate::base::privacy::{self, mask_model_name, mask_setting};
use crate::engine::{Digest, Inputs};
use std::sync::Arc;

pub use super::as_typed::{ARGS, AsTyped, ENGINE, ENV, MODEL, MODEL_NAME, PREPARED, RUNTIME};

fn mask_in_place(text: &mut String) {
    *text = mask_setting(text);
}

fn keep_if_changed(as_typed: &mut AsTyped, part: &str, before: Digest, after: Digest) {
    if before != after {
        as_typed.insert(part.to_owned(), before);
    }
}

impl ModelPin {
    /// It keeps no digest of what it was.
    pub fn masked(&self) -> Self {
        let mut pin = Self {
            name: self.name.as_deref().map(mask_model_name),
            as_typed: AsTyped::new(),
            ..self.clone()
        };
        for told in pin.told.values_mut() {
            privacy::mask_strings(told, mask_model_name);
        }
        pin
    }

    /// A lock is committed too, so it gets no path that only the server has told.
    pub fn for_lock(&self, is_name_typed: bool) -> Self {
        let mut pin = self.masked();
        if is_name_typed {
            pin.name.clone_from(&self.name);
        }
        let mut as_typed = AsTyped::new();
        keep_if_changed(&mut as_typed, MODEL, self.digest(None), pin.digest(None));
        keep_if_changed(
            &mut as_typed,
            MODEL_NAME,
            Digest::of_json(&self.name),
            Digest::of_json(&pin.name),
        );
        Self { as_typed, ..pin }
    }
}

impl Pins {
    fn prepared_digest(&self) -> Digest {
        self.as_typed
            .get(PREPARED)
            .copied()
            .unwrap_or_else(|| Digest::of_json(&self.prepared))
    }

    fn masked(&self) -> Self {
        let mut pins = self.clone();
        pins.model = self.model.masked();
        pins.runtime.command = self.runtime.command.as_deref().map(mask_setting);
        pins.runtime.image = self.runtime.image.as_deref().map(mask_setting);
        for told in pins.runtime.told.values_mut() {
            privacy::mask_strings(told, mask_setting);
        }

        if let Some(prepared) = &mut pins.prepared {
            mask_in_place(&mut prepared.recipe.command);
            mask_in_place(&mut prepared.recipe.output);
            for input in &mut prepared.recipe.inputs {
                mask_in_place(input);
            }
            let mut made_from = Inputs::default();
            for (name, digest) in prepared.made_from.iter() {
                made_from.insert(mask_setting(name), digest);
            }
            prepared.made_from = made_from;
        }

        let mut as_typed = self.as_typed.clone();
        as_typed.extend(self.model.as_typed.clone());
        keep_if_changed(
            &mut as_typed,
            MODEL,
            self.model_digest(),
            pins.model_digest(),
        );
        keep_if_changed(
            &mut as_typed,
            MODEL_NAME,
            Digest::of_json(&self.model.name),
            Digest::of_json(&pins.model.name),
        );
        keep_if_changed(
            &mut as_typed,
            PREPARED,
            self.prepared_digest(),
            pins.prepared_digest(),
        );
        keep_if_changed(
            &mut as_typed,
            RUNTIME,
            self.runtime_digest(),
            pins.runtime_digest(),
        );
        Self { as_typed, ..pins }
    }

    /// Gives both the same words for each masked part that was typed the same.
    pub fn align(old: &mut Self, new: &mut Self) {
        let is_same_model = old.model_digest() == new.model_digest();
        let is_same_recipe = old.prepared_digest() == new.prepared_digest();
        let is_same_runtime = old.runtime_digest() == new.runtime_digest();

        if is_same_model && forget(MODEL, &mut old.as_typed, &mut new.as_typed) {
            forget(MODEL_NAME, &mut old.as_typed, &mut new.as_typed);
            new.model.name.clone_from(&old.model.name);
            new.model.told.clone_from(&old.model.told);
        }
        if is_same_recipe && forget(PREPARED, &mut old.as_typed, &mut new.as_typed) {
            new.prepared.clone_from(&old.prepared);
        }
        if is_same_runtime && forget(RUNTIME, &mut old.as_typed, &mut new.as_typed) {
            new.runtime.clone_from(&old.runtime);
        }
    }
}

/// Says whether the part was masked on either side.
fn forget(part: &str, old: &mut AsTyped, new: &mut AsTyped) -> bool {
    let in_old = old.remove(part);
    let in_new = new.remove(part);
    in_old.is_some() || in_new.is_some()
}

impl Setup {
    /// Of the server with its settings. `runtime` is the digest of its pin.
    pub fn engine_digest(&self, runtime: Digest) -> Digest {
        match self.as_typed.get(ENGINE) {
            Some(digest) => *digest,
            None => Digest::of_json(&(runtime, &self.args, &self.env, &self.files, self.protocol)),
        }
    }

    fn masked(&self, runtime: Digest) -> Self {
        let mut setup = self.clone();
        for text in setup.args.iter_mut().chain(setup.env.values_mut()) {
            mask_in_place(text);
        }

        let mut as_typed = self.as_typed.clone();
        keep_if_changed(
            &mut as_typed,
            ARGS,
            Digest::of_json(&self.args),
            Digest::of_json(&setup.args),
        );
        keep_if_changed(
            &mut as_typed,
            ENV,
            Digest::of_json(&self.env),
            Digest::of_json(&setup.env),
        );
        keep_if_changed(
            &mut as_typed,
            ENGINE,
            self.engine_digest(runtime),
            setup.engine_digest(runtime),
        );
        Self { as_typed, ..setup }
    }

    /// Gives both the same words for each masked part that was typed the same.
    pub fn align(old: &mut Arc<Self>, new: &mut Arc<Self>) {
        let old_inputs = old.inputs();
        let new_inputs = new.inputs();
        let old = Arc::make_mut(old);
        let new = Arc::make_mut(new);

        // It follows from the other parts.
        forget(ENGINE, &mut old.as_typed, &mut new.as_typed);
        if old_inputs.get(ARGS) == new_inputs.get(ARGS)
            && forget(ARGS, &mut old.as_typed, &mut new.as_typed)
        {
            new.args.clone_from(&old.args);
        }
        if old_inputs.get(ENV) == new_inputs.get(ENV)
            && forget(ENV, &mut old.as_typed, &mut new.as_typed)
        {
            new.env.clone_from(&old.env);
        }
    }
}

impl Operating {
    pub fn args_digest(&self) -> Digest {
        self.args_as_typed
            .unwrap_or_else(|| Digest::of_json(&self.operational_args))
    }

    pub fn masked(mut self) -> Self {
        let masked: Vec<_> = self
            .operational_args
            .iter()
            .map(|argument| mask_setting(argument))
            .collect();
        if masked != self.operational_args {
            self.args_as_typed = Some(self.args_digest());
            self.operational_args = masked;
        }
        self
    }

    fn align(old: &Self, new: &mut Self) {
        if old.args_digest() == new.args_digest() {
            new.operational_args.clone_from(&old.operational_args);
            new.args_as_typed = old.args_as_typed;
        }
    }
}

fn is_masked_path(path: &str) -> bool {
    path.starts_with("~/") || privacy::holds_a_mask(path)
}

/// A mount's path enters no key, so its content alone says whether it is the same.
fn align_mounts(old: &Task, new: &mut Arc<Task>) {
    for (inside, old_mount) in &old.mounts {
        let Some(new_mount) = new.mounts.get(inside) else {
            continue;
        };
        let Some((old_path, new_path)) = old_mount.from.as_ref().zip(new_mount.from.as_ref())
        else {
            continue;
        };
        if old_mount.content == new_mount.content
            && (is_masked_path(old_path) || is_masked_path(new_path))
        {
            Arc::make_mut(new)
                .mounts
                .insert(inside.clone(), old_mount.clone());
        }
    }
}

impl Design {
    /// `operating` is masked from the start, since nothing is run from it.
    pub fn mask(&mut self) {
        let Some(pins) = &self.pins else { return };
        let runtime = pins.runtime_digest();
        self.pins = Some(pins.masked());

        let candidates = self
            .topology
            .iter_mut()
            .flat_map(|topology| topology.candidates.values_mut());
        for setup in candidates
            .map(|layout| &mut layout.setup)
            .chain(&mut self.setup)
        {
            *setup = Arc::new(setup.masked(runtime));
        }

        for task in self
            .suites
            .values_mut()
            .flat_map(|suite| suite.tasks.values_mut())
        {
            if task.mounts.values().all(|mount| mount.from.is_none()) {
                continue;
            }
            for path in Arc::make_mut(task)
                .mounts
                .values_mut()
                .flat_map(|mount| &mut mount.from)
            {
                mask_in_place(path);
            }
        }
    }

    /// Takes out the differences that are only masking's, as between two machines.
    pub fn align(old: &mut Self, new: &mut Self) {
        if let Some(old) = &mut old.pins
            && let Some(new) = &mut new.pins
        {
            Pins::align(old, new);
        }
        if let Some(old) = &mut old.setup
            && let Some(new) = &mut new.setup
        {
            Setup::align(old, new);
        }
        if let Some(old) = &old.operating
            && let Some(new) = &mut new.operating
        {
            Operating::align(old, new);
        }

        if let Some(old) = &mut old.topology
            && let Some(new) = &mut new.topology
        {
            for (name, old) in &mut old.candidates {
                let Some(new) = new.candidates.get_mut(name) else {
                    continue;
                };
                Setup::align(&mut old.setup, &mut new.setup);
                Operating::align(&old.operating, &mut new.operating);
            }
        }

        for (suite_name, suite) in &mut new.suites {
            let Some(old_suite) = old.suites.get(suite_name) else {
                continue;
            };
            for (name, task) in &mut suite.tasks {
                if let Some(old_task) = old_suite.tasks.get(name) {
                    align_mounts(old_task, task);
                }
            }
        }
    }
}
