compare: {arms: [plain, piped], grader: piped}
