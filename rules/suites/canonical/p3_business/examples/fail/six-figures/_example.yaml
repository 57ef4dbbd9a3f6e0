over_input: true
because: "6 of 9 corrected figures"
