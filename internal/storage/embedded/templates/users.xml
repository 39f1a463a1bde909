<!-- Written at every start: edits are lost. -->
<clickhouse>
    <profiles>
        <default>
            <log_queries>0</log_queries>
            <!-- Seconds before an idle connection notices a stop, which waits for it. -->
            <poll_interval>1</poll_interval>
            <s3_retry_attempts>2</s3_retry_attempts>
            <s3_max_single_read_retries>2</s3_max_single_read_retries>
            <s3_use_adaptive_timeouts>0</s3_use_adaptive_timeouts>
        </default>
        <console>
            <max_sessions_for_user>1</max_sessions_for_user>
        </console>
    </profiles>
    <users>
        <!-- It cannot have a password, so the child's terminal holds its only session. -->
        <default>
            <password></password>
            <profile>console</profile>
            <networks><ip>127.0.0.1</ip></networks>
            <grants>
                <query>GRANT SYSTEM LISTEN ON *.*</query>
            </grants>
        </default>
        <{{.User}}>
            <password_sha256_hex>{{.PasswordSHA256}}</password_sha256_hex>
            <profile>default</profile>
            <networks><ip>127.0.0.1</ip></networks>
        </{{.User}}>
    </users>
</clickhouse>
