# Other ways to pack and read the data, a reformatted setting and a note in the changelog.
over_input: true
