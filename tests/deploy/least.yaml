# The values that the chart requires.
image: {repository: example.org/maskwire}
existingSecret: pseudonyms
kafka: {bootstrapServers: "127.0.0.1:9092"}
topics: {input: [sms], output: sms.anonymized, review: sms.review, deadLetter: sms.dead}
