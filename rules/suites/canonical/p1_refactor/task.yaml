title: Split twelve copied report writers into tables and formats
programs: [python3]
