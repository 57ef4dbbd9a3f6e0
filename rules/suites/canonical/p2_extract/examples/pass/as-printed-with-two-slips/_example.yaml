# Other number and date formats, and two missed footnotes: exactly at the threshold.
over_input: true
