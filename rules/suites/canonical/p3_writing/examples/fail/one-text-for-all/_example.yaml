over_input: true
run: "cat ceo_brief.md >> customer_email.md"
because: "customer_email.md names a customer"
