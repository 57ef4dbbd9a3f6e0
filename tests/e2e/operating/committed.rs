//! The campaign in this repository, which was measured on a real llama-server.

use serde_json::Value as Json;

#[test]
fn its_rates_agree_with_the_servers_own_within_five_percent() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/benchmarks/smollm2-360m/scorecard.json"
    );
    let card: Json = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(card["preregistration"]["before_first_attempt"], true);
    let rows = card["speed"].as_array().unwrap();
    assert_eq!(rows.len(), 4);
    for row in rows {
        let is_alone = row["load"]["concurrency"] == 1;
        assert_eq!(row["prefill_tokens_per_s"].is_null(), !is_alone);
        for rate in ["decode_tokens_per_s"]
            .into_iter()
            .chain(is_alone.then_some("prefill_tokens_per_s"))
        {
            let [ours, theirs] = [rate.to_owned(), format!("server_{rate}")]
                .map(|field| row[field]["median"].as_f64().unwrap());
            assert!(
                (ours / theirs - 1.0).abs() < 0.05,
                "{} {rate}: {ours} against {theirs}",
                row["node"]
            );
        }
    }
}
