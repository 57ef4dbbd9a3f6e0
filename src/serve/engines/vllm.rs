//! vLLM: it tells its version and the weights' path, and no digest, template or sampling. The end
//! of a reply's `system_fingerprint` hashes its configuration, quantisation included.

use super::rendering;
use super::values::add;
use crate::base::privacy::mask_model_name;
use crate::serve::facts::{FINGERPRINT, Identity};
use crate::serve::routes::Routes;
use serde_json::Value as Json;

pub async fn add_facts(routes: &Routes<'_>, entry: &Json, identity: &mut Identity) {
    let (version, template) = tokio::join!(
        routes.get("version"),
        rendering::digest(routes, &identity.name)
    );
    identity.occasional = &[FINGERPRINT];
    // The model on which a LoRA adapter builds.
    let parent = entry["parent"].as_str().map(mask_model_name);
    add(&mut identity.model, "parent", &parent.into());
    add(&mut identity.runtime, "server_version", &version["version"]);
    add(&mut identity.runtime, "template", &template);
}
