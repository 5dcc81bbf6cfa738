string[] names
string[] prefixes
