because: does not hold the sum
