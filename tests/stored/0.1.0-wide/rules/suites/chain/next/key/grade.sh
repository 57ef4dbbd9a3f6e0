. $MMBT_LIB/say.sh
grep -q blue answer.txt && say pass || say fail
