//! `--trust`: a published campaign reaches outside a closed sandbox only with the user's consent.

use crate::base::{Error, Result, console};

pub fn ask_for_trust(reach: &[String], is_trusted: bool) -> Result<()> {
    if reach.is_empty() {
        return Ok(());
    }

    let listed: String = reach.iter().map(|line| format!("\n  {line}")).collect();
    if !is_trusted {
        return Err(
            Error::bad_input(format!("the campaign reaches outside the sandbox:{listed}"))
                .hint("nothing was run; if you accept that, add --trust"),
        );
    }
    console::say(format_args!(
        "trusting the campaign to reach outside the sandbox:{listed}"
    ));
    Ok(())
}
