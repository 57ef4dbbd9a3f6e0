//! Learns again from an endpoint the paths that the model's pin has masked.

use crate::base::Result;
use crate::base::privacy::mask_model_name;
use crate::deploy::campaign::LocalCampaign;
use crate::deploy::endpoint;
use crate::deploy::running::with_endpoint_hint;
use crate::plan::masking::MODEL_NAME;
use crate::plan::pins::ModelPin;
use crate::serve::client::Client;
use crate::serve::facts::joined;
use crate::serve::identity;

/// The names that the pinned model may have on the server.
async fn possible_names(client: &Client, pin: &ModelPin) -> Result<Vec<String>> {
    if !pin.as_typed.contains_key(MODEL_NAME) {
        return Ok(Vec::from_iter(pin.name.clone()));
    }
    let models = identity::models(client).await.map_err(with_endpoint_hint)?;
    let mut names = Vec::new();
    for name in identity::listed_names(&models) {
        if Some(mask_model_name(name)) == pin.name {
            names.push(name.to_owned());
        }
    }
    Ok(names)
}

/// The pin as the server told it.
pub async fn unmasked(campaign: &LocalCampaign, pin: ModelPin) -> Result<ModelPin> {
    if pin.as_typed.is_empty() {
        return Ok(pin);
    }
    let Some(url) = campaign.serve.urls.first() else {
        return Ok(pin);
    };
    let client = Client::new(url, campaign.api_key()?)?;

    let mut how = format!("{} is not listed", pin.label());
    for name in possible_names(&client, &pin).await? {
        let told = identity::ask(&client, Some(&name))
            .await
            .map_err(with_endpoint_hint)?;
        told.confirm_complete(&pin.told)?;

        if let Some(found) = pin.unmasked(&told) {
            return Ok(found);
        }
        if let Some(pins) = endpoint::pins_in(&campaign.lock) {
            how = joined(&pins.differences(&told, true).model);
        }
    }
    Err(campaign.differs_from_pin("model", format_args!("at {}, {how}", client.base)))
}
