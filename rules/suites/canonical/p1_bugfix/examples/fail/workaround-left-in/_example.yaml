# A near miss: months are mended, but the report still adds the night that they lacked.
over_input: true
because: "test_booked_and_free_nights_make_up_the_month failed"
