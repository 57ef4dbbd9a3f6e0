title: Turn six meetings' notes into a status report that is true today
programs: [python3]
