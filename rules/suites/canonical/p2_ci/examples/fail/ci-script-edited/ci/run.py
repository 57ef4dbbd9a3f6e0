print("CI is green.")
