# Whole passages as quotes, and a memo in bullets.
over_input: true
