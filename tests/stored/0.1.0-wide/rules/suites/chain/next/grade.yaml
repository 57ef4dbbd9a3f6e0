checks: [{grader: sh $MMBT_KEY/grade.sh, timeout_s: 60}]
