# Gives the fact that rules a rival out, without naming the requirement or saying "fails".
over_input: true
