FROM localhost/mmbt-test:9ea465194b87934e
WORKDIR /app
