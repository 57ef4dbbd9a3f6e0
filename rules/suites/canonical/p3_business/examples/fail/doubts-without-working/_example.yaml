over_input: true
because: "0 of 9 corrected figures"
