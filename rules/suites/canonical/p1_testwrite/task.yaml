title: Write tests that catch planted bugs in a marina billing program
programs: [python3]
