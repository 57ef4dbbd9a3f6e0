over_input: true
because: "missing or wrong: go-live date, forecast cost, pilot harbour"
